// The daemon's life: start-up, requests and signals.
#pragma once

#include <stdbool.h>

#include "libop/base/error.h"
#include "libop/base/vector.h"

struct oprofiled_options {
	const char *session_dir;
	const op_strings *topics;
	bool paused;
	bool foreground; // stay in this process, log to stderr, and report to a service manager
};

// Returns, in the daemon's process, when it is told to end.
OP_CHECK struct op_error *oprofiled_run(const struct oprofiled_options *options);
