// Verifies a slice: its checksums, the form of its records, and the ids by which they refer to one
// another. JIT objects are derived files with no checksum, and are left out.
#pragma once

#include "libop/base/vector.h"

// Appends a sentence for each kind of fault in each file, and gives the number of files read.
// A slice that has expired has neither.
size_t op_verify_slice(const char *path, op_strings *faults);
