// The command that operf or ocount runs. It is forked early and held before its exec, so that
// events can be set up on it, and so that it inherits none of the limits and descriptors that they
// need.
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "libop/base/error.h"
#include "libop/base/vector.h"

struct op_launch {
	const char *name;
	pid_t pid; // 0 if there is none
	int gate; // the held child waits on the other end; -1 once it is released
};

// `variables` are NAME=VALUE settings to add to its environment.
OP_CHECK struct op_error *op_launch_fork(struct op_launch *command, const char *const *words,
					 const op_strings *variables);
// Returns once the exec has succeeded. If it failed, `*status` is what a shell would exit with.
// `signals`, here and below, is from op_signals_capture().
OP_CHECK struct op_error *op_launch_release(struct op_launch *command, int signals, int *status);
// Passes on the signals that have come, and says whether the command has ended. It is left
// unreaped, so that its pid stays its own. With no command, a signal ends the run instead.
bool op_launch_handle_signals(const struct op_launch *command, int signals);
// Waits for it, tells of a failure, and gives the status that a shell would report. `work` names
// what has ended, should the command outlive it.
int op_launch_await(struct op_launch *command, int signals, const char *work);
// Waits for it and gives its wait status. A command that is still held ends without running.
int op_launch_reap(struct op_launch *command);
