// What only a running JVM's memory can tell: which methods its interpreted frames belong to.
#pragma once

#include "daemon/collector/context.h"
#include "libop/hotspot/step.h"

// Sets `frame` if the method can be read. False if the JVM has no method at that address.
bool op_jvm_name_frame(struct op_collector_context *context, struct op_process *process,
		       const struct op_interpreted_frame *found, struct op_frame *frame);
// Tells the user that the JVM's stacks cannot be walked.
void op_jvm_note_unknown(struct op_collector_context *context, struct op_process *process);
// Drops what belongs to the slice.
void op_jvm_forget(struct op_jvm *jvm);
void op_jvm_free(struct op_jvm *jvm);
