// Limits on what all processes together may make the collector hold. At a limit, the user who
// holds the most gives way, largest process first.
#pragma once

#include "daemon/collector/context.h"

// Frees the process and removes it from `processes`, which maps tgids to processes.
typedef void op_budget_evict(void *argument, struct op_process *process);

// Brings each resource that is over its limit down to three quarters of it, with a notice.
void op_budget_enforce(struct op_collector_context *context, const struct op_map *processes,
		       op_budget_evict *evict, void *argument);
size_t op_budget_limit(const struct op_collector_options *options, enum op_resource resource);
// How much of a process's JIT logs is read at once. Where all users' samples wait for it, less.
size_t op_budget_code_burst(const struct op_collector_options *options);
