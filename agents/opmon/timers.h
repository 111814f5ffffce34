// A timer on the CPU time of every thread, present and future.
#pragma once

#include <stdint.h>

enum {
	OP_TIMER_RATE = 1000, // periods in a second of a thread's CPU time
	OP_TIMER_LIMIT = 1 << 16, // threads at one time
};

// Runs in a signal handler, in the thread that was at `address`.
typedef void op_sample_handler(uintptr_t address, uint32_t periods);

// The caller keeps these two from running at once. Starting twice is harmless, and returns 0 or an
// errno value. A signal that was already sent may arrive after the stop.
int op_timers_start(op_sample_handler *handler);
void op_timers_stop(void);
// How many threads got no timer, and the errno value of the last.
unsigned op_timers_missed(int *error);

// For pthread_atfork(). A child inherits no timer, and gets one if the parent had.
void op_timers_before_fork(void);
void op_timers_in_parent(void);
void op_timers_in_child(void);
