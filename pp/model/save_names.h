// The images and names of a profile that is being saved. Private to save.c.
#pragma once

#include "libop/session/slice_writer.h"
#include "pp/model/profile.h"

// Writes them, with the profile's image ids. Gives each location's frame; the caller frees those.
struct op_frame *op_save_names(const struct op_profile *profile, struct op_slice_writer *writer);
