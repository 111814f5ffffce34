// Lowers the sampling rate while the collector cannot keep up, and raises it again. Each sample's
// weight is the period that it stands for, so totals stay right.
#pragma once

#include "daemon/collector/slice.h"

// All zeros is the full rate.
struct op_rate {
	uint32_t halvings;
	uint64_t changed; // when, on the wall clock
	uint32_t told; // the serial of the slice that knows of the change
	uint64_t calm_since;
	uint64_t patience; // how much calm it takes to raise the rate
	bool raised; // the last change
	// Of the interval that is being judged.
	uint64_t start;
	uint64_t start_cpu_time;
	uint64_t samples;
	uint64_t lost;
};

void op_rate_count(struct op_rate *rate, const struct op_trace *trace);
// Judges each second of what was counted. `cpu_time` is the collector thread's so far.
void op_rate_adapt(struct op_rate *rate, struct op_source *source, struct op_slice *slice,
		   uint64_t now, uint64_t cpu_time);
