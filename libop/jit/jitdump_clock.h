// Turns readings of the CPU's own counter (the TSC on x86-64) into CLOCK_MONOTONIC.
#pragma once

#include <stdint.h>

struct op_counter_reading {
	uint64_t ticks;
	uint64_t time;
};

// All zeros is a clock that has yet to be set.
struct op_counter_clock {
	struct op_counter_reading first;
	struct op_counter_reading last;
};

uint64_t op_counter_now(void);
// Compares the two clocks again. The first call sleeps for 2 ms.
void op_counter_clock_set(struct op_counter_clock *clock);
// Never 0, and never later than the last comparison.
uint64_t op_counter_clock_time(const struct op_counter_clock *clock, uint64_t ticks);
