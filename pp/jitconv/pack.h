// Decides where each piece of code lies in a JIT object's block, and when it ceased to exist.
#pragma once

#include "libop/session/code_file.h"
#include "pp/jitconv/entry.h"

// The code with bytes comes first, so that the rest needs no room in the file.
struct op_jo_packing {
	op_jo_entries entries; // in the table's order; entry N has symbol N + 1
	uint64_t text_size; // where the code with bytes ends
	uint64_t size;
};

// Fills a zeroed `packing`.
void op_jo_pack(const struct op_code_file *file, struct op_jo_packing *packing);

static inline void op_jo_packing_cleanup(struct op_jo_packing *packing)
{
	op_vector_cleanup(&packing->entries);
}
