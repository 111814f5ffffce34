// What the wrappers of libc's functions tell the monitor. All of these keep errno.
#pragma once

#define OP_EXPORTED __attribute__((visibility("default")))

// Before and after a module is unloaded.
void op_monitor_follow_modules(void);
// Before exec or _exit, which run no destructor.
void op_monitor_leaving(void);
// glibc's own profiler runs too.
void op_monitor_note_pg(void);
