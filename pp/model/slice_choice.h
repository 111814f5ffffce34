// Finds the slices that a time range touches, without reading the others.
#pragma once

#include "libop/base/vector.h"
#include "libop/session/info.h"
#include "pp/model/time_range.h"

// From the start in a slice's name to its last progress record. It reads the info file.
struct op_time_range op_slice_extent(const char *path);

// Appends those of a session's slices, given oldest first, that reach into the range. If none
// does, the error says what the session holds, and its code is ERANGE.
OP_CHECK struct op_error *op_choose_slices(const op_strings *slices, struct op_time_range range,
					   op_strings *chosen);

// The range on a slice's own clock, by its first anchor. An open end becomes UINT64_MAX.
struct op_time_range op_range_on_clock(struct op_time_range range, struct op_clock_anchor anchor);

// Reduces the counts to the range's share. `start` and `end` are the wall times that they span.
void op_progress_clip(struct op_progress *progress, struct op_time_range range, uint64_t start,
		      uint64_t end);
