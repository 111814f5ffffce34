// The machine code behind one image of a profile: a binary that still matches, or JIT objects.
#pragma once

#include "libop/session/names.h"
#include "pp/annotate/annotation.h"
#include "pp/annotate/disassembler.h"

struct op_machine_code {
	uint64_t address; // as a listing shows it
	struct op_buffer bytes; // none if the runtime did not log them
	unsigned machine;
	const char *section;
	uint64_t compile_id;
	struct op_target_namer namer; // valid until the next read
};

struct op_code_store;

// An error says why the image cannot be disassembled.
OP_CHECK struct op_error *op_code_store_open(const struct op_annotation *annotation, uint32_t image,
					     struct op_code_store **store);
void op_code_store_free(struct op_code_store *store);
OP_DEFINE_AUTO(op_code_store)

// Both replace what `code` holds. The first reads all of a symbol that has bounds, and the second
// enough for the instruction at a location in a binary.
OP_CHECK struct op_error *op_code_store_read(struct op_code_store *store,
					     const struct op_profile_symbol *symbol,
					     struct op_machine_code *code);
OP_CHECK struct op_error *op_code_store_read_at(struct op_code_store *store,
						const struct op_profile_location *location,
						struct op_machine_code *code);

// The source behind an address in the code that was last read; false if nothing is known. Ask in
// rising order. The strings last until the next read.
bool op_code_store_place(struct op_code_store *store, uint64_t address,
			 struct op_place_info *place);
