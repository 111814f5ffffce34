// Kernel modules, which are object files: their sections have no addresses until they are loaded.
#pragma once

#include "libop/image/elf.h"

// Replaces an object file with a copy in memory that reads like a linked one. .text is at address
// 0 and the other sections follow, in the same places for a module and for its debug file. Symbols
// and debug data are relocated; code is not. Any other image, or one that fails, is left as it is.
OP_CHECK struct op_error *op_relocatable_link(struct op_elf **elf);

// The kernel places each section on its own, so a function is found by its name. `address` is
// where it began at run time; an address in it less *shift is one in the linked module. False if
// no function has the name, or several have.
bool op_module_shift(const struct op_elf *module, const char *function, uint64_t address,
		     uint64_t *shift);
