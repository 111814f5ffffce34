// --attach-agent. A child with the JVM's user attaches the agent, and keeps it logging until we
// let go or die. It then removes what it made.
#pragma once

#include <sys/types.h>

#include "libop/base/error.h"

// All zeros is none.
struct operf_attachment {
	pid_t keeper;
	int channel;
	int patience; // in milliseconds, for the agent to go quiet
};

// Returns once the JVM's code is in the log, or `interrupt` is readable. Clean up either way.
// `events` holds options for the agent, or is NULL.
OP_CHECK struct op_error *operf_attach(pid_t pid, int pidfd, int interrupt, const char *events,
				       struct operf_attachment *attachment);
// Gives the agent a moment to go quiet.
void operf_attachment_cleanup(struct operf_attachment *attachment);
