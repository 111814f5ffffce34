// The command that operf runs. It is forked early and held before its exec, so that sampling can
// be set up on it, and so that it inherits none of the limits and descriptors that sampling needs.
#pragma once

#include <stdbool.h>
#include <sys/signalfd.h>
#include <sys/types.h>

#include "libop/base/error.h"
#include "libop/base/vector.h"

struct operf_command {
	const char *name;
	pid_t pid; // 0 if there is none
	int gate; // the held child waits on the other end; -1 once it is released
};

// `variables` are NAME=VALUE settings to add to its environment.
OP_CHECK struct op_error *operf_command_fork(struct operf_command *command,
					     const char *const *words, const op_strings *variables);
// Returns once the exec has succeeded. If it failed, `*status` is what a shell would exit with.
OP_CHECK struct op_error *operf_command_release(struct operf_command *command, int *status);
// Passes on a signal that was sent to operf, unless the command has had it too.
void operf_command_forward(const struct operf_command *command,
			   const struct signalfd_siginfo *signal);
// Leaves it unreaped, so that its pid stays its own until the recording is written.
bool operf_command_has_ended(const struct operf_command *command);
// Waits for it and gives its wait status. A command that is still held ends without running.
int operf_command_reap(struct operf_command *command);
