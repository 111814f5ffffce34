// Stores a profile's traced calls. Private to save.c.
#pragma once

#include "libop/session/slice_writer.h"
#include "pp/model/profile.h"

// Puts one dump for each traced process. `frames` is what op_save_names() gave.
void op_save_traced(const struct op_profile *profile, const struct op_frame *frames,
		    struct op_slice_writer *writer);
