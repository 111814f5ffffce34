// Becoming a background process, and its log.
#pragma once

#include "libop/base/error.h"

// Returns in a child that has a session of its own. The parent stays until the child calls
// oprofiled_announce_ready() and exits 0, or until the child ends and exits 1. So whoever starts
// the daemon sees its start-up errors.
OP_CHECK struct op_error *oprofiled_detach(int *ready);
void oprofiled_announce_ready(int ready);

// Points stdout and stderr at the log, opening it afresh.
OP_CHECK struct op_error *oprofiled_open_log(const char *session_dir);
// A line that starts with the time.
void oprofiled_log(const char *format, ...) OP_PRINTF(1, 2);
