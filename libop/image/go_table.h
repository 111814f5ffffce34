// The table of functions that a Go program keeps for its own runtime, and so even when stripped.
// The layouts of Go 1.18 and later are read, for 64-bit CPUs.
#pragma once

#include "libop/image/elf.h"

struct op_go_table;

struct op_go_function {
	uint64_t address;
	uint64_t size;
	uint64_t name; // a file offset
	uint64_t frame_sizes; // another, or 0 if it has none
	bool is_outermost; // nothing calls it
	bool switches_stack; // so its frame sizes may not hold
};

// NULL if the image has none that is understood. Borrows the image.
struct op_go_table *op_go_table_open(const struct op_elf *elf);
void op_go_table_free(struct op_go_table *table);
OP_DEFINE_AUTO(op_go_table)

bool op_go_table_find(const struct op_go_table *table, uint64_t address,
		      struct op_go_function *function);
bool op_go_is_named(const struct op_go_table *table, const struct op_go_function *function,
		    const char *name);
// How far the stack pointer at an address lies below that at the function's entry.
bool op_go_frame_size(const struct op_go_table *table, const struct op_go_function *function,
		      uint64_t address, int32_t *size);
