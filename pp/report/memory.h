// The statistics of a memory trace, as a table.
#pragma once

#include "pp/model/profile.h"
#include "pp/report/table.h"

struct op_memory_view {
	bool details; // every series, and not only the main ones
	bool for_people; // figures are text with units, and not numbers
	bool full_paths;
};

// Fills an empty table: the machine, then the processes by their peaks.
void op_memory_table(struct op_table *table, const struct op_profile *profile,
		     const struct op_memory_view *view);
