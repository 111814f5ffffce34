// What JVMTI does not say about a piece of code, from the JVM's own tables: its frame and its tier.
#pragma once

#include "libop/session/code.h"

// Reads the tables. Call it once, before any event.
void jprof_frames_start(void *address_in_libjvm);
// Completes `code`, whose `layout` then points into the buffer. Call it inside the code's event,
// while the JVM keeps it alive.
void jprof_frames_describe(struct op_code *code, struct op_buffer *layout);
