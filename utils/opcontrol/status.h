// What opcontrol --status and --list-events print.
#pragma once

#include <sys/types.h>

#include "libop/base/error.h"

// `reply` is the daemon's answer to a status request, or NULL if none is running.
OP_CHECK struct op_error *opcontrol_print_status(const char *session_dir, pid_t pid,
						 const char *reply);
void opcontrol_print_events(void);
