// The events alloc and lock: stores the samples that a JVM's agent has logged.
#pragma once

#include "daemon/collector/context.h"
#include "libop/jit/log_format.h"

// Gives the code file's id for a log's method, or 0.
struct op_method_copier {
	uint64_t (*copy)(void *context, uint64_t id);
	void *context;
};

// Describes the events that were asked for in a new slice, so that it has them even if empty.
void op_jvm_events_begin_slice(struct op_collector_context *context);
// Takes a SAMPLING, SAMPLE or DROPPED record, with its time on our clock.
void op_jvm_events_handle(struct op_collector_context *context, struct op_process *process,
			  const struct op_log_record *record, struct op_method_copier methods);
// Whether the process's log may have something to say about these events.
bool op_jvm_events_are_expected(const struct op_collector_context *context,
				const struct op_process *process);
// Gives a notice if the process is a JVM that does not sample what was asked for.
void op_jvm_events_check(struct op_collector_context *context, const struct op_process *process);
