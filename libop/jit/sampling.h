// What operf, libjprof and the collector agree on about the events that a JVM samples itself.
#pragma once

#include <stdint.h>

// Agent options that win over those on the JVM's command line.
#define OP_SAMPLING_VARIABLE "JPROF_EVENTS"

// Logs hold these numbers.
enum op_sampling_kind {
	OP_SAMPLING_ALLOC,
	OP_SAMPLING_LIVE, // allocations that were still reachable at the end
	OP_SAMPLING_LOCK,
	OP_SAMPLING_KINDS
};

enum {
	OP_ALLOC_INTERVAL_DEFAULT = 512 << 10, // bytes
	OP_ALLOC_INTERVAL_LEAST = 16 << 10,
	OP_ALLOC_INTERVAL_MOST = 1 << 30,
	OP_LOCK_INTERVAL_DEFAULT = 1000 * 1000, // nanoseconds
	OP_LOCK_INTERVAL_LEAST = 10 * 1000,
	OP_LOCK_INTERVAL_MOST = 2000 * 1000 * 1000,
	OP_SAMPLING_DEPTH_LIMIT = 1024,
	OP_SAMPLING_RATE_LIMIT = 20000, // samples a second, of each kind
};

// The interval of each kind, or 0 if it is off.
struct op_sampling {
	uint64_t intervals[OP_SAMPLING_KINDS];
};
