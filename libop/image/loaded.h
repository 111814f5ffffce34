// Rebuilds an image from a process's memory, for a library whose file is deleted or out of reach.
#pragma once

#include "libop/base/memory.h"
#include "libop/image/elf.h"

enum { OP_LOADED_TABLE_LIMIT = 32 << 20 }; // bytes of symbols, and of their names

// `base` is where the file's offset 0 is mapped. The result has the file's segments, build-id and
// exported symbols, and no code.
OP_CHECK struct op_error *op_elf_open_loaded(struct op_memory_reader memory, uint64_t base,
					     const char *name, struct op_elf **elf);
