// How readers wake the collector, and how they are told to stop.
#pragma once

#include <stdatomic.h>
#include <stdbool.h>

#include "libop/base/clock.h"
#include "libop/base/error.h"

// A record has its time a moment before it is in its ring. Records younger than this are held
// back, in case an older one is still being written on another CPU.
#define OP_SETTLING_TIME (2 * OP_MILLISECOND)

struct op_wake {
	// A timer, so that the collector wakes when the record that it is woken for has settled.
	int collector_fd;
	atomic_bool armed;
	int stop_fd; // readable once the readers should stop
};

// The caller cleans `wake` up, whether or not this fails.
OP_CHECK struct op_error *op_wake_open(struct op_wake *wake);
void op_wake_cleanup(struct op_wake *wake);

// Any thread may call this. It costs nothing if a wake-up is already on its way.
void op_wake_collector(struct op_wake *wake);
// The collector calls this before it looks for records.
void op_wake_clear(struct op_wake *wake);
void op_wake_stop_readers(struct op_wake *wake);
