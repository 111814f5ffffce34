// Follows processes through fork, exec, mmap and exit, and hands each sample to its own.
#pragma once

#include "daemon/collector/context.h"

struct op_tracker;

struct op_tracker *op_tracker_new(struct op_collector_context *context);
void op_tracker_free(struct op_tracker *tracker);

// Learns of a process that was running before its records began, from /proc.
void op_tracker_adopt(struct op_tracker *tracker, uint32_t tgid);
void op_tracker_handle(struct op_tracker *tracker, const struct op_trace *trace);

// Attends to the processes that wait: for their code to be reported, or for leave to exit.
// Gives the time up to which every sample is stored, and says whether any still waits.
uint64_t op_tracker_attend(struct op_tracker *tracker, bool *waiting);
// Writes out every process, and forgets those that have ended.
void op_tracker_flush(struct op_tracker *tracker);
// Tells a new slice of the processes that are running.
void op_tracker_begin_slice(struct op_tracker *tracker);
// Stores all that waits, and drops what belongs to the slice.
void op_tracker_end_slice(struct op_tracker *tracker);
