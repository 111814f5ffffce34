// Finds a process's JIT logs, wherever it keeps them.
#pragma once

#include "daemon/collector/context.h"

// Looks at each executable mapping. True if it was only a log's announcement, and holds no code.
bool op_jit_discover_mapping(struct op_collector_context *context, struct op_process *process,
			     const struct op_mapping *mapping);
// For a process that may generate code: looks at the fixed places, even if no stack shows such
// code.
void op_jit_discover_fixed(struct op_collector_context *context, struct op_process *process);
// The same for a sample at `time`: often while the process is young, and then once a second.
void op_jit_discover_when_due(struct op_collector_context *context, struct op_process *process,
			      uint64_t time);
// Lets a new child's files be found even if both processes have gone by the time of the look.
void op_jit_inherit_place(struct op_process *child, const struct op_process *parent);
// For a process that runs anonymous code: looks for logs that were not announced.
void op_jit_discover_quiet_logs(struct op_collector_context *context, struct op_process *process);
