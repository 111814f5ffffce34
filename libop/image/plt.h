// Finds what each entry of a procedure linkage table calls, by decoding it: every linker orders
// and sizes the entries in its own way.
#pragma once

#include "libop/base/ranges.h"
#include "libop/image/elf.h"

struct op_plt_entry {
	uint64_t address;
	uint32_t size;
	uint32_t symbol; // an index in .dynsym, or 0
	uint64_t resolver; // else the indirect function that picks the target, or 0
};

typedef OP_VECTOR(struct op_plt_entry) op_plt_entries;

bool op_plt_is_section(const char *name);
void op_plt_read(const struct op_elf *elf, op_plt_entries *entries);

// What differs between CPUs.
struct op_plt_format {
	unsigned alignment;
	unsigned least_size;
	unsigned most_size;
	unsigned indirect_relocation;
	// The slot that an entry at `address` jumps through, or 0 if this is no entry. `got` is
	// the address of the global offset table.
	uint64_t (*slot)(struct op_cursor code, uint64_t address, uint64_t got);
};

extern const struct op_plt_format op_plt_x86_64;
extern const struct op_plt_format op_plt_i386;
extern const struct op_plt_format op_plt_aarch64;

// Where the code at `address` goes if it begins with a direct jump, else 0.
uint64_t op_x86_jump_target(struct op_cursor code, uint64_t address);
