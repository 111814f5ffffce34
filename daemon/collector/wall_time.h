// Keeps a ledger for each thread whose wall time is recorded, and stores what the ledgers pay.
#pragma once

#include "daemon/collector/context.h"
#include "daemon/wall/ledger.h"

// Takes any sample with its stack: a note of wall time, or one that may stand for running time.
void op_wall_time_take(struct op_collector_context *context, struct op_process *process,
		       const struct op_trace *trace, const struct op_wall_stack *stack);
// Stores all that the process's ledgers hold. They go on in the next slice.
void op_wall_time_flush(struct op_process *process);
// Call it after a flush.
void op_wall_time_free(struct op_process *process);
