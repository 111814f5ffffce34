// The line on a terminal that shows the progress of long work: see libop/base/activity.h. While
// an activity or a phase has a name, print only through op_cli_say().
#pragma once

#include "libop/base/error.h"

#define OP_PROGRESS_DELAY_VARIABLE "OP_PROGRESS_DELAY"

// Watches this thread's activities, if stderr is a terminal and stdout is not a pipe.
OP_CHECK struct op_error *op_meter_start(const char *program);
// For a command that takes over the terminal.
void op_meter_stop(void);
// What to show outside any activity, until the next call. NULL shows nothing.
void op_meter_phase(const char *what);
// Writes whole lines to stderr, where the meter was.
void op_meter_print(const char *lines);
