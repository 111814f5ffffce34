// Loads calls files. Private to the loader.
#pragma once

#include "pp/model/slice.h"

// Fills an empty map with the highest serial + 1 of each tally in these slices.
void op_find_last_dumps(const op_strings *slices, struct op_map *last);
// Adds the dumps that no later one includes. A slice with no calls file adds nothing.
void op_slice_load_calls(struct op_slice *slice, const struct op_map *last);
// Adds a warning for each limit that was passed.
void op_warn_of_call_limits(struct op_profile *profile);
