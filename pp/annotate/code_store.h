// The machine code behind one image of a profile: a binary that still matches, or JIT objects.
#pragma once

#include "pp/annotate/disassembler.h"
#include "pp/model/profile.h"

struct op_machine_code {
	uint64_t address; // as a listing shows it
	struct op_buffer bytes; // none if the runtime did not log them
	unsigned machine;
	const char *section;
	struct op_target_namer namer; // valid until the next read
};

struct op_code_store;

// An error says why the image cannot be disassembled. `warn` takes over warnings about damage.
OP_CHECK struct op_error *op_code_store_open(const struct op_profile *profile, uint32_t image,
					     void (*warn)(struct op_error *warning),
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
