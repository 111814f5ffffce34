// Streams a slice's sample files into the profile. Private to the loader.
#pragma once

#include "pp/model/slice.h"

// A file that cannot be read becomes a warning.
OP_CHECK struct op_error *op_slice_load_samples(struct op_slice *slice);
