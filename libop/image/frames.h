// The bounds of functions as .eh_frame gives them, which survive stripping.
#pragma once

#include "libop/base/ranges.h"
#include "libop/image/elf.h"

// Adds a range for each frame description, up to the first damage.
void op_frames_read_bounds(const struct op_elf *elf, struct op_ranges *bounds);
