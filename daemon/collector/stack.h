// Turns a raw sample into frames and stores it.
#pragma once

#include "daemon/collector/context.h"

// With `may_wait`, a sample that runs through code not yet reported is left alone, and the result
// is false.
bool op_stack_store(struct op_collector_context *context, struct op_process *process,
		    const struct op_trace *trace, bool may_wait);
