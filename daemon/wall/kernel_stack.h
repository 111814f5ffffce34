// A sleeping thread's kernel frames. /proc gives them as names, and frames are stored as addresses.
#pragma once

#include "libop/base/map.h"

enum { OP_KERNEL_STACK_LIMIT = 64 }; // the most that the kernel prints

// Fills an empty map from /proc/kallsyms, unless this user may not see the kernel's stacks.
void op_kernel_stack_load_names(struct op_map *names);
// Parses a thread's stack file in place into return addresses, leaf first, and gives their number.
// It leaves out a frame that it cannot be sure of.
size_t op_kernel_stack_parse(const struct op_map *names, char *text,
			     uint64_t chain[OP_KERNEL_STACK_LIMIT]);
// The key of a function in `names`: by its size in the core kernel, else by its module.
uint64_t op_kernel_stack_key(const char *name, uint64_t size, const char *module);
