// A running JVM's memory: its tables, and the methods that its frames and its code refer to.
#pragma once

#include "daemon/collector/context.h"
#include "libop/hotspot/step.h"
#include "libop/hotspot/tables.h"

// NULL if the process is no JVM, or one that cannot be read; the user is then told why.
const struct op_hotspot_tables *op_jvm_tables(struct op_collector_context *context,
					      struct op_process *process);
// Whether op_jvm_tables() has found a JVM, readable or not.
bool op_jvm_is_present(const struct op_process *process);
// Unlike the tables' reader, this one caches nothing. Call op_jvm_tables() first.
const struct op_memory_reader *op_jvm_fresh_memory(const struct op_process *process);
// The address of something in libjvm's full symbol table, or 0.
uint64_t op_jvm_symbol(struct op_collector_context *context, struct op_process *process,
		       const char *name);

// Until when something first seen at `since`, and still there `now`, is taken to be unchanged.
uint64_t op_jvm_trust(uint64_t since, uint64_t now);
// The id in the slice of the method at this address, or 0. With `verify`, nothing read before this
// round is trusted. The name is valid until the next call.
uint32_t op_jvm_method(struct op_collector_context *context, struct op_process *process,
		       uint64_t address, bool verify, const char **name);

// Sets `frame` if the method can be read. False if the JVM has no method at that address.
bool op_jvm_name_frame(struct op_collector_context *context, struct op_process *process,
		       const struct op_interpreted_frame *found, struct op_frame *frame);
// Tells the user that the JVM's stacks cannot be walked.
void op_jvm_note_unknown(struct op_collector_context *context, struct op_process *process);
// Drops what belongs to the slice.
void op_jvm_forget(struct op_jvm *jvm);
void op_jvm_free(struct op_jvm *jvm);
