// The signal that the timers send.
//
// It is the one that glibc keeps for changing every thread's ids. glibc lets no program catch,
// ignore, block or wait for it, so the program keeps all of its signals and no mask hides a thread.
#pragma once

#include <stdint.h>

enum { OP_TICK_SIGNAL = 33 };

// Runs in a signal handler. `tag` is the timer's value, and `periods` how often it has expired.
typedef void op_tick_handler(int tag, uintptr_t address, uint32_t periods);

// Call it until it succeeds, but not again. Returns 0 or an errno value.
int op_ticks_catch(op_tick_handler *handler);

// Call these around a lock, so that neither a handler which exits nor a cancellation can leave it
// held. The second takes the mask that the first gave.
uint64_t op_hold_signals(void);
void op_resume_signals(uint64_t mask);
