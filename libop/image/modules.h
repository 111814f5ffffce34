// The kernel's code that comes and goes: modules, BPF programs and trampolines.
// The functions are as in kernel.h, without the locking.
#pragma once

#include "libop/base/intern.h"
#include "libop/base/ranges.h"
#include "libop/image/kernel.h"

struct op_module_symbol {
	const char *module;
	bool announced; // by the kernel's own record, with its true size
	bool removed;
	char name[];
};

// All zeros but for `root` is an empty table.
struct op_modules {
	int root; // not owned
	struct op_ranges symbols; // to a struct op_module_symbol
	struct op_intern names;
	size_t removals; // since removed symbols were last freed
	uint64_t list_hash; // of the loaded modules and their addresses
	uint64_t next_check; // of that list
	uint64_t next_scan;
	unsigned vain_scans; // in a row
};

// The range that holds an address, or NULL. It is valid until the next call.
const struct op_range *op_modules_find(struct op_modules *modules, uint64_t address);
void op_modules_add(struct op_modules *modules, uint64_t address, uint64_t size, const char *name,
		    const char *module);
void op_modules_remove(struct op_modules *modules, uint64_t address);
void op_modules_cleanup(struct op_modules *modules);

static inline struct op_module_symbol *op_module_symbol_of(const struct op_range *range)
{
	return (struct op_module_symbol *)(uintptr_t)range->value;
}
