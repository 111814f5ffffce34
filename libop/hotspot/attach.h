// HotSpot's attach protocol. Messages speak of the JVM as "it".
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "libop/base/error.h"

struct op_attach_target {
	pid_t pid;
	int pidfd; // borrowed
	int root, tmp; // its directories
	uid_t uid;
	gid_t gid;
	uint32_t inner_pid;
	bool has_agent; // libjprof is mapped
	struct op_error *unsignallable; // why SIGQUIT would not start its listener, or NULL
};

// Fails unless the process is a running HotSpot JVM that takes agents. It only looks.
// Call op_attach_target_cleanup() either way.
OP_CHECK struct op_error *op_attach_inspect(pid_t pid, int pidfd, struct op_attach_target *target);
void op_attach_target_cleanup(struct op_attach_target *target);

// Has the JVM load an agent, and gives Agent_OnAttach's result. The caller has the JVM's user and
// group, and `tmp` as its current directory.
OP_CHECK struct op_error *op_attach_load(const struct op_attach_target *target, const char *library,
					 const char *options, int *result);
// Reads the JVM's answer to that.
OP_CHECK struct op_error *op_attach_parse_reply(const char *reply, int *result);
