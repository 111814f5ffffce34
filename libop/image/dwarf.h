// Source lines and inlined functions, from the DWARF of an image or of its companions.
#pragma once

#include "libop/image/elf.h"
#include "libop/session/names.h"

// libdw holds all of an image's debug data in memory, uncompressed. These bound its size.
#define OP_DWARF_RECORDING_LIMIT (UINT64_C(256) << 20)
#define OP_DWARF_REPORTING_LIMIT (UINT64_C(4) << 30)

struct op_dwarf;

// Sets *dwarf to NULL if the image has no debug data; it is an error if that is unreadable or over
// `limit` bytes (EFBIG). The image must outlive the result.
OP_CHECK struct op_error *op_dwarf_open(const struct op_elf *elf, uint64_t limit,
					struct op_dwarf **dwarf);
// Of the debug data that it holds, expanded.
uint64_t op_dwarf_size(const struct op_dwarf *dwarf);
void op_dwarf_free(struct op_dwarf *dwarf);
OP_DEFINE_AUTO(op_dwarf)

// Sets the place's depth and positions; false if nothing is known of the address. Paths are
// absolute if the compiler recorded its directory. Strings live as long as `dwarf`.
bool op_dwarf_place(struct op_dwarf *dwarf, uint64_t address, struct op_place_info *place);
// The file and line where the function at `address` begins.
bool op_dwarf_first_line(struct op_dwarf *dwarf, uint64_t address, const char **file,
			 uint32_t *line);
