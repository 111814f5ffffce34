// Opens a plan's events on what is to be profiled.
#pragma once

#include "daemon/source/lane.h"

// On one thread and what it starts, on every lane.
OP_CHECK struct op_error *op_attach_thread(const op_lanes *lanes, pid_t tid);
// On every thread of a running process whose tid is not yet in `seen`. One that starts meanwhile
// may get the events twice, once by inheritance: see duplicates.h.
OP_CHECK struct op_error *op_attach_process(const op_lanes *lanes, pid_t pid, struct op_map *seen);
// On everything that runs on the lane's CPU. The error's code is ENODEV if that is offline.
OP_CHECK struct op_error *op_attach_cpu(struct op_lane *lane);
// Fails if one of the plan's events is open on no CPU at all.
OP_CHECK struct op_error *op_attach_check(const op_lanes *lanes, const struct op_plan *plan);
