// Counts, scaled where a counter was shared, and their two printed forms.
#pragma once

#include "libop/base/buffer.h"
#include "libop/base/vector.h"

// What read() gives for a counter.
struct ocount_reading {
	uint64_t count;
	uint64_t enabled; // nanoseconds for which it should have counted
	uint64_t running; // and for which it did
};

struct ocount_row {
	const char *event;
	uint32_t id; // of the CPU or thread, if they are separated
	struct ocount_reading total;
};

struct ocount_table {
	OP_VECTOR(struct ocount_row) rows;
	const char *subject; // "the whole system"
	const char *id_heading; // NULL unless CPUs or threads are separated
	uint64_t duration;
	uint64_t timestamp; // on the wall clock, for one of several intervals; else 0
	bool whole_seconds; // so the timestamp has no tenths
};

// Adds what one counter has counted between two readings, scaled to the time it was enabled.
void ocount_row_add(struct ocount_row *row, struct ocount_reading before,
		    struct ocount_reading after);
void ocount_table_render(const struct ocount_table *table, bool brief, struct op_buffer *out);
