// Stores the names of a slice that a process wrote about itself, which holds only addresses.
#pragma once

#include "pp/jitconv/convert.h"

// One serves any number of slices, and reads the images that they share once.
struct op_deferred_names;

struct op_deferred_names *op_deferred_names_new(void);
void op_deferred_names_free(struct op_deferred_names *names);
OP_DEFINE_AUTO(op_deferred_names)

// Replaces the slice's names file, in one step, if it can add an image to it. Other kinds of slice
// are left alone. A binary that is gone or has changed is a warning, given once.
OP_CHECK struct op_error *op_deferred_names_store(struct op_deferred_names *names,
						  const char *slice,
						  const struct op_jo_observer *observer);
