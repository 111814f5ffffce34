// Reads the generated code of a JVM that has no agent from its code cache, as stacks meet it.
#pragma once

#include "daemon/collector/jit.h"

// Puts the code at the address in the process's table, and gives it. NULL if there is none, the
// process is no JVM that we can read, or its agent will report the code.
const struct op_live_code *op_jvm_code_find(struct op_collector_context *context,
					    struct op_process *process, uint64_t address);

// Nothing announces the end of such code. So it is looked at again: the running frame's in each
// round, and a known caller's soon while it is new, and less often once it has lasted.
static inline bool op_jvm_code_is_due(const struct op_live_code *live, uint64_t now, bool is_caller)
{
	return live->source->omits_unloads &&
	       now > (is_caller ? live->trusted_until : live->checked);
}

// False if other code has taken the address; `live` has then ended.
bool op_jvm_code_check(struct op_collector_context *context, struct op_process *process,
		       const struct op_live_code *live, uint64_t address);
