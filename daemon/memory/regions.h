// Divides a process's resident memory into regions, and finds its threads' stacks.
#pragma once

#include "daemon/memory/subject.h"

// Sets their series and the proportional size, or gaps. `tid` is a thread that still runs.
// True if the process has HotSpot loaded.
bool op_regions_read(struct op_reading *reading, struct op_subject *subject, pid_t tid);
