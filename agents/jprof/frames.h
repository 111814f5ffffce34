// What JVMTI does not say about a piece of code, from the JVM's own tables: its frame and its tier.
#pragma once

#include "libop/session/code.h"

// Reads the tables. Call it once, before any event.
void jprof_frames_start(void *address_in_libjvm);
// The kernel's copy of a stack stops at a page that was never touched, and the JVM's start-up
// leaves one in a large frame. This reads the calling thread's stack, which maps those pages.
void jprof_frames_touch_stack(void);
// Completes `code`, whose `layout` then points into the buffer. Call it inside the code's event,
// while the JVM keeps it alive.
void jprof_frames_describe(struct op_code *code, struct op_buffer *layout);
// Whether one of the JVM's -XX: switches is known to be on.
bool jprof_frames_flag_is_on(const char *name);
// Whether a JVM that we attached to runs with -XX:+DebugNonSafepoints.
bool jprof_frames_are_always_exact(void);
// The tid of a JavaThread, or 0. It may be freed meanwhile, so `memory` is /proc/self/mem.
uint32_t jprof_frames_tid(int memory, uint64_t java_thread);
