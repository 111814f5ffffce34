// Keeps a process's executable mappings up to date, from the kernel's records and from /proc.
#pragma once

#include "daemon/collector/context.h"

// What a call took in.
struct op_mapping_tally {
	size_t count;
	bool has_log; // one of them announces a JIT log
};

// Takes a mapping that the kernel has just reported.
struct op_mapping_tally op_mappings_add(struct op_collector_context *context,
					struct op_process *process,
					const struct op_mapping *mapping);
// Adds those that /proc lists and we lack.
struct op_mapping_tally op_mappings_scan(struct op_collector_context *context,
					 struct op_process *process);
// The program that /proc says it runs, which the caller frees; or NULL.
char *op_mappings_executable(const struct op_process *process);
