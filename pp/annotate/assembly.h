// The instructions of a sampled symbol, with their weights and the source that they came from.
#pragma once

#include "libop/base/intern.h"
#include "pp/annotate/code_index.h"
#include "pp/annotate/code_store.h"

// One step of an inline chain. Equal steps have one id. The strings are not escaped.
struct op_code_position {
	const char *function; // not demangled
	const char *file; // "" if unknown
	uint32_t line; // 0 if unknown
	uint32_t caller; // the position that this one is inlined into, or 0
};

struct op_instruction {
	uint64_t address;
	struct op_bytes bytes; // none if the runtime did not log them
	const char *text; // safe to print
	const uint64_t *weights; // for each column, or NULL if it has no samples
	uint32_t position; // the innermost, or 0
	// In generated code: the functions that stacks show a call to have reached, heaviest first.
	const struct op_tree_site *callees;
	size_t callee_count;
};

// All zeros is empty. It lasts until the next gathering, and borrows from the index.
struct op_assembly {
	uint64_t address;
	uint64_t end;
	const char *section;
	const char *format; // as objdump names it
	int address_digits;
	uint64_t compile_id; // the runtime's number for the compilation, or 0
	bool lacks_bytes;
	OP_VECTOR(struct op_instruction) instructions;
	struct op_intern positions;
	struct op_intern strings;
};

struct op_assembly_options {
	const char *syntax; // for libopcodes, as objdump -M takes it, or NULL
	bool demangle; // the names in operands
	bool native_positions; // generated code always has its positions
};

// Replaces the contents of `assembly`. `store` is that of the symbol's image.
OP_CHECK struct op_error *op_assembly_gather(struct op_assembly *assembly,
					     struct op_annotation *annotation,
					     struct op_code_store *store,
					     const struct op_hot_symbol *hot,
					     const struct op_assembly_options *options);
void op_assembly_cleanup(struct op_assembly *assembly);

// `id` is not 0.
static inline const struct op_code_position *
op_assembly_position(const struct op_assembly *assembly, uint32_t id)
{
	return op_intern_get(&assembly->positions, id);
}
