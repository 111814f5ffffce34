// OProfile's PID.jo: an ELF object with the symbols, code and lines of a process's generated code.
#pragma once

#include "libop/image/elf.h"
#include "libop/session/samples.h"

struct op_oprofile_jit;

// Takes `elf`, even on failure. `*warning` is set if its lines cannot be read.
OP_CHECK struct op_error *op_oprofile_jit_open(struct op_elf *elf, struct op_oprofile_jit **jit,
					       struct op_error **warning);
void op_oprofile_jit_free(struct op_oprofile_jit *jit);
OP_DEFINE_AUTO(op_oprofile_jit)

// The frame for an address; false if no symbol holds it. The first use of a symbol appends its
// methods and code to `records`, with ids that follow `*last_id`.
bool op_oprofile_jit_frame(struct op_oprofile_jit *jit, uint64_t address, uint64_t *last_id,
			   struct op_buffer *records, struct op_frame *frame);
