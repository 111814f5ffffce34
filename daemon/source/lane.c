#include "daemon/source/lane.h"

#include <poll.h>
#include <sched.h>
#include <sys/ioctl.h>

#include "daemon/source/reader.h"
#include "libop/base/clock.h"
#include "libop/event/machine.h"
#include "libop/event/open.h"

#define COARSEST_TICK (11 * OP_MILLISECOND) // of the clock that times events

enum {
	WAKE_UPS_PER_RING = 3,
	PILE_SIZE = 2 << 20, // of queued bytes, worth waking the collector for
	RECORD_RESERVE = 4 << 20, // of the queue, beyond what samples may fill
};

struct op_error *op_lane_open(uint32_t cpu, const struct op_plan *plan, struct op_wake *wake,
			      size_t queue_limit, struct op_lane **opened)
{
	op_auto(op_lane) struct op_lane *lane = op_new(struct op_lane);
	const struct op_ring_sizes *sizes = &plan->ring_sizes;

	*lane = (struct op_lane){
		.cpu = cpu, .plan = plan, .wake = wake, .queue_limit = queue_limit, .slowdown = 1
	};
	pthread_mutex_init(&lane->lock, NULL);
	OP_TRY(op_ring_open(&lane->channels[OP_CHANNEL_SAMPLES].ring, cpu, sizes->samples,
			    sizes->samples / WAKE_UPS_PER_RING));
	OP_TRY(op_ring_open(&lane->channels[OP_CHANNEL_RECORDS].ring, cpu, sizes->records, 1));
	if (plan->switches.name)
		OP_TRY(op_ring_open(&lane->channels[OP_CHANNEL_SWITCHES].ring, cpu, sizes->switches,
				    sizes->switches / WAKE_UPS_PER_RING));
	*opened = op_take(&lane);
	return NULL;
}

static void close_events(struct op_channel *channel)
{
	op_vector_each(fd, &channel->events)
		close(*fd);
	op_vector_cleanup(&channel->events);
}

void op_lane_free(struct op_lane *lane)
{
	if (lane->has_reader)
		pthread_join(lane->reader, NULL);
	for (int kind = 0; kind < OP_CHANNEL_COUNT; kind++) {
		close_events(&lane->channels[kind]);
		op_ring_cleanup(&lane->channels[kind].ring);
	}
	op_map_cleanup(&lane->layouts);
	op_queue_cleanup(&lane->queue);
	pthread_mutex_destroy(&lane->lock);
	free(lane);
}

struct drain {
	struct op_lane *lane;
	struct op_channel *channel;
	size_t queue_limit;
};

static const struct op_sample_layout *find_layout(uint64_t id, const void *layouts)
{
	return op_map_get_pointer(layouts, id);
}

static void take_record(struct op_bytes bytes, void *context)
{
	const struct drain *drain = context;
	struct op_lane *lane = drain->lane;
	struct op_perf_record record;

	if (!op_perf_record_parse(bytes, find_layout, &lane->layouts, &record))
		return;
	record.trace.cpu = lane->cpu;
	record.trace.time += lane->plan->clock_offset;
	struct op_trace_sample *sample = &record.trace.sample;
	if (record.trace.type == OP_TRACE_SAMPLE && lane->plan->events[sample->event].layout.period)
		sample->period *= lane->slowdown;
	if (record.trace.type == OP_TRACE_SAMPLE && sample->registers)
		sample->stack.size = op_stack_tops_trim(lane->plan->tops, record.trace.tid,
							sample->registers[lane->plan->sp_index],
							sample->stack.size);
	if (record.trace.type == OP_TRACE_LOST_RECORDS)
		drain->channel->lost_announced += record.trace.lost;
	else if (!op_queue_push(&lane->queue, &record, lane->plan->register_count,
				drain->queue_limit))
		drain->channel->lost_by_queue += record.trace.type != OP_TRACE_THROTTLE;
}

static void drain_channel(struct op_lane *lane, enum op_channel_kind kind)
{
	struct drain drain = { lane, &lane->channels[kind], lane->queue_limit };

	if (kind == OP_CHANNEL_RECORDS)
		drain.queue_limit += RECORD_RESERVE;
	op_ring_drain(&drain.channel->ring, take_record, &drain);
}

// True if there were records about processes.
static bool drain_and_wake(struct op_lane *lane)
{
	pthread_mutex_lock(&lane->lock);
	uint64_t before = lane->queue.pushed;

	drain_channel(lane, OP_CHANNEL_RECORDS);
	bool had_records = lane->queue.pushed != before;

	drain_channel(lane, OP_CHANNEL_SAMPLES);
	bool piling_up = lane->queue.fresh_bytes >= PILE_SIZE;

	pthread_mutex_unlock(&lane->lock);
	if (had_records || piling_up)
		op_wake_collector(lane->wake);
	return had_records;
}

static void *read_rings(void *context)
{
	enum { STOP, SAMPLES, RECORDS, ALL };
	struct op_lane *lane = context;
	struct pollfd waits[ALL] = {
		[STOP] = { .fd = lane->wake->stop_fd, .events = POLLIN },
		[SAMPLES] = { .fd = lane->channels[OP_CHANNEL_SAMPLES].ring.fd, .events = POLLIN },
		[RECORDS] = { .fd = lane->channels[OP_CHANNEL_RECORDS].ring.fd, .events = POLLIN },
	};

	op_reader_ask_for_prompt_wake_ups();
	for (bool in_burst = false;; in_burst = drain_and_wake(lane)) {
		// Records come in bursts, and waking for each would interrupt their writer each
		// time.
		if (in_burst)
			poll(waits, RECORDS, lane->plan->record_pause);
		else
			poll(waits, ALL, -1);
		if (waits[STOP].revents || waits[SAMPLES].revents & POLLHUP)
			return NULL;
	}
}

static void pin_reader(const struct op_lane *lane)
{
	size_t size = CPU_ALLOC_SIZE(OP_CPU_LIMIT);
	op_auto_free cpu_set_t *cpus = op_alloc(1, size);

	if (sched_getaffinity(0, size, cpus) || !CPU_ISSET_S(lane->cpu, size, cpus))
		return;
	CPU_ZERO_S(size, cpus);
	CPU_SET_S(lane->cpu, size, cpus);
	pthread_setaffinity_np(lane->reader, size, cpus);
}

struct op_error *op_lane_start_reader(struct op_lane *lane)
{
	int code = lane->has_reader ? 0 : op_reader_create(&lane->reader, read_rings, lane);

	if (code)
		return op_error_remedy(
			op_error_sys(code, "cannot start a thread for CPU %u", lane->cpu),
			"check 'ulimit -u' and the cgroup's pids.max");
	lane->has_reader = true;
	pin_reader(lane);
	return NULL;
}

struct op_error *op_lane_add_event(struct op_lane *lane, const struct op_planned_event *event,
				   pid_t tid)
{
	enum op_channel_kind kind = event == &lane->plan->tracker  ? OP_CHANNEL_RECORDS :
				    event == &lane->plan->switches ? OP_CHANNEL_SWITCHES :
								     OP_CHANNEL_SAMPLES;
	struct op_channel *channel = &lane->channels[kind];
	bool tracks = kind != OP_CHANNEL_SAMPLES;
	op_auto_close int fd = -1;
	uint64_t id = 0;

	// Processes are tracked everywhere, since they bring their mappings along into a cgroup.
	if (!tracks && lane->plan->cgroup >= 0)
		OP_TRY(op_event_open_in_cgroup(&event->attr, event->name, lane->plan->cgroup,
					       (int)lane->cpu, &fd));
	else
		OP_TRY(op_event_open(&event->attr, event->name, tid, (int)lane->cpu, &fd));
	if (ioctl(fd, PERF_EVENT_IOC_ID, &id) ||
	    ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, channel->ring.fd))
		return op_error_sys(errno, "cannot connect %s to its ring", event->name);
	if (!tracks) {
		pthread_mutex_lock(&lane->lock);
		op_map_put_pointer(&lane->layouts, id, &event->layout);
		pthread_mutex_unlock(&lane->lock);
	}
	op_vector_push(&channel->events, op_take_fd(&fd));
	return NULL;
}

void op_lane_close_events(struct op_lane *lane)
{
	lane->checked = 0;
	op_lane_ask_for_losses(lane);
	for (int kind = 0; kind < OP_CHANNEL_COUNT; kind++) {
		lane->channels[kind].lost_by_closed_events = lane->channels[kind].lost_when_asked;
		close_events(&lane->channels[kind]);
	}
}

static struct op_error *enable_channel(struct op_lane *lane, enum op_channel_kind kind, bool on)
{
	op_vector_each(fd, &lane->channels[kind].events)
		if (ioctl(*fd, on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0))
			return op_error_sys(errno, "cannot %s sampling on CPU %u",
					    on ? "start" : "pause", lane->cpu);
	return NULL;
}

struct op_error *op_lane_enable(struct op_lane *lane, bool on)
{
	return enable_channel(lane, OP_CHANNEL_SAMPLES, on) ?:
		       enable_channel(lane, OP_CHANNEL_SWITCHES, on);
}

struct op_error *op_lane_slow_down(struct op_lane *lane, uint32_t factor)
{
	const struct op_planned_event *event = lane->plan->events;

	OP_TRY(enable_channel(lane, OP_CHANNEL_SAMPLES, false));
	// A sample does not say its fixed period, so those of the old one must leave the ring
	// first.
	pthread_mutex_lock(&lane->lock);
	drain_channel(lane, OP_CHANNEL_SAMPLES);
	lane->slowdown = factor;
	pthread_mutex_unlock(&lane->lock);
	op_vector_each(fd, &lane->channels[OP_CHANNEL_SAMPLES].events) {
		uint64_t value = event->attr.freq ? OP_MAX(event->attr.sample_freq / factor, 1) :
						    event->attr.sample_period * factor;

		if (ioctl(*fd, PERF_EVENT_IOC_PERIOD, &value))
			return op_error_sys(errno, "cannot change the rate of %s on CPU %u",
					    event->name, lane->cpu);
		event++;
	}
	return NULL;
}

static uint64_t collect_losses(struct op_channel *channel)
{
	uint64_t before = channel->lost_collected;

	channel->lost_collected =
		OP_MAX(channel->lost_announced, channel->lost_when_asked) + channel->lost_by_queue;
	return channel->lost_collected - before;
}

void op_lane_collect(struct op_lane *lane, op_queued_vector *out, uint64_t lost[OP_CHANNEL_COUNT])
{
	pthread_mutex_lock(&lane->lock);
	// The first collection makes room for what is in the rings.
	op_queue_collect(&lane->queue, out);
	drain_channel(lane, OP_CHANNEL_RECORDS);
	drain_channel(lane, OP_CHANNEL_SAMPLES);
	op_queue_collect(&lane->queue, out);
	for (int kind = 0; kind < OP_CHANNEL_SWITCHES; kind++)
		lost[kind] += collect_losses(&lane->channels[kind]);
	pthread_mutex_unlock(&lane->lock);
}

static struct op_event_reading read_events(const struct op_channel *channel)
{
	struct op_event_reading total = { 0 };

	op_vector_each(fd, &channel->events) {
		struct op_event_reading reading = { 0 };

		if (read(*fd, &reading, sizeof(reading)) > 0) {
			total.time_running += reading.time_running;
			total.lost += reading.lost;
		}
	}
	return total;
}

void op_lane_ask_for_losses(struct op_lane *lane)
{
	for (int kind = 0; kind < OP_CHANNEL_COUNT; kind++) {
		struct op_channel *channel = &lane->channels[kind];

		channel->lost_when_asked =
			channel->lost_by_closed_events + read_events(channel).lost;
	}
}

// The tracking event is never paused, so its time stands still only once it is dropped.
bool op_lane_was_dropped(struct op_lane *lane)
{
	const struct op_channel *tracking = &lane->channels[OP_CHANNEL_RECORDS];
	uint64_t time = read_events(tracking).time_running;
	uint64_t now = op_now();
	bool lags = lane->checked &&
		    time - lane->time_when_checked + COARSEST_TICK < now - lane->checked;

	lane->checked = now;
	lane->time_when_checked = time;
	return lags && read_events(tracking).time_running == time;
}

uint64_t op_lane_time_running(const struct op_lane *lane)
{
	if (lane->plan->cgroup >= 0)
		return read_events(&lane->channels[OP_CHANNEL_SAMPLES]).time_running /
		       lane->plan->event_count;
	return read_events(&lane->channels[OP_CHANNEL_RECORDS]).time_running;
}
