// What opcontrol --status prints.
#pragma once

#include <sys/types.h>

#include "utils/opcontrol/options.h"

// `daemon` is 0 if none is running.
OP_CHECK struct op_error *opcontrol_print_status(const struct opcontrol_options *options,
						 pid_t daemon);
// Whether the running daemon says that a service manager started it.
bool opcontrol_is_supervised(const char *session_dir);
