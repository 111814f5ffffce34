// A page's memory charts: the machine's and the largest processes', at the page's resolution.
#pragma once

#include "pp/viewer/tables.h"

struct op_page_series {
	uint32_t process; // the page's, or 0 for the machine
	const char *name;
	// Of each time bucket's points: the highest, the first gap and the last.
	OP_VECTOR(struct op_memory_point) points;
};

typedef OP_VECTOR(struct op_page_series) op_page_memory;

// Appends the series, once the tables are reduced. A comparison has none.
void op_page_memory_build(op_page_memory *memory, struct op_page_tables *tables,
			  const struct op_page *page);
void op_page_memory_cleanup(op_page_memory *memory);
