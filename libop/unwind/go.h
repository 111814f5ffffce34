// The rules for Go's code, from the program's own table. Its .debug_frame says less: neither where
// a goroutine starts nor where the runtime changes stacks.
#pragma once

#include "libop/image/go_table.h"
#include "libop/unwind/rule.h"

// False if the table does not describe the address.
bool op_go_rule(const struct op_cpu *cpu, const struct op_go_table *table, uint64_t address,
		struct op_rule *rule);
