// The bounds of functions as .eh_frame gives them, which survive stripping.
#pragma once

#include <elfutils/libdw.h>

#include "libop/base/ranges.h"
#include "libop/image/elf.h"

// How the descriptions that share this entry write their addresses; DW_EH_PE_omit if it is unknown.
unsigned op_frames_address_encoding(const Dwarf_CIE *cie, bool is_64_bit);
// Reads the number alone, without the base that the encoding names.
uint64_t op_frames_read_address(struct op_cursor *cursor, unsigned encoding, bool is_64_bit);
// Adds a range for each frame description, up to the first damage.
void op_frames_read_bounds(const struct op_elf *elf, struct op_ranges *bounds);
