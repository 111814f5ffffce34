// Decides what to ask the kernel for, given what this kernel has and what this user may do.
#pragma once

#include "daemon/source/perf_options.h"
#include "daemon/source/record.h"

struct op_planned_event {
	const char *name;
	struct perf_event_attr attr;
	struct op_sample_layout layout;
};

struct op_ring_sizes {
	size_t samples;
	size_t records;
	size_t switches;
};

struct op_plan {
	struct op_planned_event tracker; // reports mappings and processes, and takes no samples
	struct op_planned_event switches; // for wall time; has no name if that is not wanted
	struct op_planned_event events[OP_EVENT_LIMIT];
	size_t event_count;
	int cgroup; // the directory of the one to which samples are confined, or -1
	int64_t clock_offset; // what our time namespace adds to the kernel's times
	uint32_t register_count;
	int record_pause; // the milliseconds for which a burst of records about processes gathers
	uint32_t sp_index;
	struct op_stack_tops *tops;
	struct op_ring_sizes ring_sizes;
	size_t least_sample_ring;
};

// What read() gives for any planned event. Before Linux 6.0 it stops short of `lost`.
struct op_event_reading {
	uint64_t count;
	uint64_t time_running;
	uint64_t lost;
};

// May narrow the options' events to user space.
OP_CHECK struct op_error *op_plan_make(const struct op_perf_options *options, op_strings *notices,
				       struct op_plan *plan);
// Halves one of the ring sizes. False if they are as small as they can be.
bool op_plan_shrink_rings(struct op_plan *plan);

// An event that counts nothing, needs no privilege, and can share a ring with planned ones.
struct perf_event_attr op_plan_dummy_event(void);
