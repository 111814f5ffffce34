// Rules from a piece of .eh_frame, such as a runtime gives with its code.
#pragma once

#include <elfutils/libdw.h>

#include "libop/unwind/rule.h"

// All zeros describes nothing.
struct op_eh_frame {
	void *file;
	Elf *elf;
	Dwarf_CFI *frames;
};

// Copies the table, which is loaded at `address`. One that is past the limits describes nothing.
void op_eh_frame_open(struct op_eh_frame *opened, const struct op_cpu *cpu, struct op_bytes table,
		      uint64_t address);
// NULL if it does not cover the address. The caller frees the frame, which needs the table.
Dwarf_Frame *op_eh_frame_find(const struct op_eh_frame *table, uint64_t address);
void op_eh_frame_cleanup(struct op_eh_frame *table);

// The table's addresses are as if it followed the code at the next multiple of 8 bytes. False
// unless it gives a plain step at `offset`.
bool op_eh_frame_step(const struct op_cpu *cpu, struct op_bytes table, uint32_t code_size,
		      uint32_t offset, struct op_step *step);
