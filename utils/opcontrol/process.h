// Starting and ending the daemon's process.
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "libop/base/error.h"

// Returns when the daemon is ready. It prints its own start-up errors. `verbose` may be NULL.
OP_CHECK struct op_error *opcontrol_launch(const char *session_dir, bool paused,
					   const char *verbose);
// Asks the daemon to end, kills it if it does not, and returns when it has gone.
OP_CHECK struct op_error *opcontrol_terminate(const char *session_dir, pid_t pid);
