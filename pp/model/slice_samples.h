// Streams a slice's sample files into the profile. Private to the loader.
#pragma once

#include "pp/model/slice.h"

// A file that cannot be read becomes a warning.
OP_CHECK struct op_error *op_slice_load_samples(struct op_slice *slice);

// Follows the samples of a slice that is being written, and that outlives it.
struct op_slice_tail;

struct op_slice_tail *op_slice_tail_new(struct op_slice *slice);
// Appends the new samples in the profile's range to its vector, without summing them, so that the
// caller may remove them again. What cannot be read is left out.
void op_slice_tail_read(struct op_slice_tail *tail);
void op_slice_tail_free(struct op_slice_tail *tail);
