// All that belongs to one CPU: its events, its rings, and a thread that empties them.
//
// The thread runs on that CPU, so that whatever fills the rings cannot outrun it from another.
// Every function here is for the collector's thread.
#pragma once

#include <pthread.h>

#include "daemon/source/plan.h"
#include "daemon/source/queue.h"
#include "daemon/source/ring.h"
#include "daemon/source/wake.h"
#include "libop/base/map.h"

// Mapping and process records have their own ring, so that a flood of samples cannot cost a name.
// Context switches have one if wall time is recorded, which daemon/wall empties.
enum op_channel_kind {
	OP_CHANNEL_SAMPLES,
	OP_CHANNEL_RECORDS,
	OP_CHANNEL_SWITCHES,
	OP_CHANNEL_COUNT
};

struct op_channel {
	struct op_ring ring;
	OP_VECTOR(int) events; // the descriptors of those that write to the ring
	// The kernel announces a loss only with the next record that fits, but can also be asked.
	uint64_t lost_announced;
	uint64_t lost_when_asked;
	uint64_t lost_by_closed_events;
	uint64_t lost_by_queue;
	uint64_t lost_collected;
};

struct op_lane {
	uint32_t cpu;
	const struct op_plan *plan;
	struct op_wake *wake;
	size_t queue_limit;
	pthread_t reader;
	bool has_reader;
	uint64_t checked; // when op_lane_was_dropped() last looked
	uint64_t time_when_checked;

	pthread_mutex_t lock; // guards the draining of rings, and what that reads and writes
	struct op_channel channels[OP_CHANNEL_COUNT];
	struct op_map layouts; // by the kernel's id of an event
	uint32_t slowdown; // of the samples in the ring
	struct op_queue queue;
};

typedef OP_VECTOR(struct op_lane *) op_lanes;

// Maps the rings. The error's code is ENOBUFS if smaller ones might succeed.
OP_CHECK struct op_error *op_lane_open(uint32_t cpu, const struct op_plan *plan,
				       struct op_wake *wake, size_t queue_limit,
				       struct op_lane **opened);
// If the reader was started, op_wake_stop_readers() must come first.
void op_lane_free(struct op_lane *lane);
OP_DEFINE_AUTO(op_lane)

// Starts the reader unless it is running, and moves it to its CPU if this process may run there.
OP_CHECK struct op_error *op_lane_start_reader(struct op_lane *lane);

// Opens one of the plan's events on a thread, or on everything if `tid` is -1.
OP_CHECK struct op_error *op_lane_add_event(struct op_lane *lane,
					    const struct op_planned_event *event, pid_t tid);
void op_lane_close_events(struct op_lane *lane);
// Starts or pauses the events that take samples or report context switches.
OP_CHECK struct op_error *op_lane_enable(struct op_lane *lane, bool on);
// Pauses sampling, and multiplies the planned periods by `factor`. Not for events on one thread.
OP_CHECK struct op_error *op_lane_slow_down(struct op_lane *lane, uint32_t factor);

// Appends every record that has arrived, and adds to `lost` what was lost since the last call.
void op_lane_collect(struct op_lane *lane, op_queued_vector *out, uint64_t lost[OP_CHANNEL_COUNT]);
// Has the next collection include losses that the kernel has yet to announce.
void op_lane_ask_for_losses(struct op_lane *lane);
// Whether the kernel has dropped the CPU's own events, as it does for good, and without a word,
// when the CPU goes offline. Suspend takes all CPUs but one offline.
bool op_lane_was_dropped(struct op_lane *lane);
// How long the tracked threads, or those of the cgroup, have run on this CPU.
uint64_t op_lane_time_running(const struct op_lane *lane);
