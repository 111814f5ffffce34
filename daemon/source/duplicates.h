// Counts each thread once. A thread that starts while its process is being attached to can both
// inherit an event and be given it, and then reports everything twice, under two ids. The first id
// seen for a thread, event and CPU wins.
#pragma once

#include "daemon/source/record.h"
#include "libop/base/map.h"

// All zeros is ready for use.
struct op_duplicates {
	struct op_map threads; // by tid
	uint64_t next_sweep;
};

// Records must come in time order.
bool op_is_duplicate(struct op_duplicates *duplicates, const struct op_perf_record *record);
void op_duplicates_cleanup(struct op_duplicates *duplicates);
