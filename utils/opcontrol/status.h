// What opcontrol --status prints.
#pragma once

#include <sys/types.h>

#include "libop/base/error.h"

// `reply` is the daemon's answer to a status request, or NULL if none is running.
OP_CHECK struct op_error *opcontrol_print_status(const char *session_dir, pid_t pid,
						 const char *reply);
