// Writes a profile in pprof's format.
#pragma once

#include "libop/base/buffer.h"
#include "pp/model/profile.h"

// Appends a gzipped file with every event. Viewers open it at `main_event`, which also gives the
// period. Load the profile with OP_LOAD_STACKS, OP_LOAD_LINES and, for their labels,
// OP_LOAD_THREADS.
void op_pprof_write(struct op_buffer *out, const struct op_profile *profile, uint32_t main_event);
