// Rules from the .eh_frame that a runtime gives with one piece of its code.
#pragma once

#include "libop/unwind/rule.h"

// The table's addresses are as if it followed the code at the next multiple of 8 bytes. False
// unless it gives a plain step at `offset`.
bool op_eh_frame_step(const struct op_cpu *cpu, struct op_bytes table, uint32_t code_size,
		      uint32_t offset, struct op_step *step);
