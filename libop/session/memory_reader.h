// A slice's memory file, in memory. Where a chunk was lost, every series has a gap until the file
// next states its value.
#pragma once

#include "libop/base/error.h"
#include "libop/base/intern.h"
#include "libop/session/memory.h"

struct op_stored_series {
	size_t owner; // an index into the file's owners
	enum op_measure measure;
	const char *qualifier;
	// In order of time, with no repeats. Unless the last is an end, it holds until the file's.
	op_memory_points points;
};

// Owners and measures of kinds that this reader does not know are left out.
struct op_memory_file {
	OP_VECTOR(struct op_memory_owner) owners;
	OP_VECTOR(struct op_stored_series) series;
	uint64_t period;
	uint64_t start; // the times of the first and last readings
	uint64_t end;
	struct op_error *damage; // a warning for the user, or NULL

	struct op_intern strings;
};

// Fills a zeroed `file`. Call op_memory_file_cleanup() either way.
OP_CHECK struct op_error *op_memory_file_read(struct op_memory_file *file, int dir,
					      const char *name);
// Keeps what lies from `from` up to `to`, on the file's clock. A value that was read earlier and
// still holds is stated at `from`. If nothing is left, `start` becomes 0.
void op_memory_file_clip(struct op_memory_file *file, uint64_t from, uint64_t to);
void op_memory_file_cleanup(struct op_memory_file *file);
