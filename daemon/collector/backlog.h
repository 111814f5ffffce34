// Samples that wait for a runtime to report the code that they ran. A process's samples are stored
// in order, so one that waits holds up those behind it.
#pragma once

#include "daemon/collector/context.h"

// Stores the sample now, or keeps a copy of it.
void op_backlog_submit(struct op_collector_context *context, struct op_process *process,
		       const struct op_trace *trace);
// Stores what need not or may not wait any longer, which with `all` is everything.
// `process->backlog` is NULL afterwards if nothing is left.
void op_backlog_retry(struct op_collector_context *context, struct op_process *process, bool all);
// The time up to which the process's samples are stored.
uint64_t op_backlog_handled(const struct op_collector_context *context,
			    const struct op_process *process);
// The bytes that its waiting samples take.
size_t op_backlog_size(const struct op_process *process);
