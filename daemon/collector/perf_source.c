#include "daemon/collector/perf_source.h"

#include <sys/resource.h>

#include "daemon/source/attach.h"
#include "daemon/source/duplicates.h"
#include "daemon/wall/wall.h"
#include "libop/base/units.h"
#include "libop/event/machine.h"
#include "libop/event/open.h"
#include "libop/proc/cgroup.h"
#include "libop/proc/namespaces.h"

#define CPU_CHECK_INTERVAL OP_SECOND
#define SECOND_LOOK_DELAY (100 * OP_MILLISECOND)

// The queues share a budget, within bounds for each.
enum { QUEUE_BUDGET = 256 << 20, LEAST_QUEUE = 8 << 20, LARGEST_QUEUE = 64 << 20 };

struct perf_source {
	struct op_source base;
	enum op_scope_kind scope;
	struct op_plan plan;
	struct op_wake wake;
	op_lanes lanes;
	bool enabled;

	op_queued_vector pending; // fetched, in time order
	size_t delivered; // how many of them
	uint64_t horizon;
	uint64_t last_time; // of the last record delivered
	uint64_t lost[OP_CHANNEL_COUNT]; // and not yet delivered
	struct op_duplicates duplicates;

	struct op_error *(*online_cpus)(op_u32_vector *cpus);
	uint64_t next_cpu_check;

	pid_t unsettled_pid; // of an attached process, until the second look at it
	struct op_map seen_threads;
	uint64_t second_look; // when it is due; 0 if it is not

	clockid_t process_clock;
	uint64_t last_reading; // of the scope's CPU time, enabled or not
	uint64_t cpu_time;
};

static uint64_t read_cpu_time(const struct perf_source *source)
{
	uint64_t total = 0;

	if (source->scope == OP_SCOPE_SYSTEM && source->plan.cgroup < 0)
		return op_machine_busy_time();
	if (source->scope == OP_SCOPE_PROCESS)
		return op_clock_read(source->process_clock);
	op_vector_each(lane, &source->lanes)
		total += op_lane_time_running(*lane);
	return total;
}

static uint64_t update_cpu_time(struct op_source *base)
{
	struct perf_source *source = (struct perf_source *)base;
	uint64_t reading = read_cpu_time(source);

	// A process that has been reaped reads as 0.
	if (reading > source->last_reading) {
		if (source->enabled)
			source->cpu_time += reading - source->last_reading;
		source->last_reading = reading;
	}
	return source->cpu_time;
}

static bool contains(const op_u32_vector *cpus, uint32_t wanted)
{
	op_vector_each(cpu, cpus)
		if (*cpu == wanted)
			return true;
	return false;
}

// The kernel drops a CPU's own events for good when it goes offline.
static struct op_error *follow_cpu(struct perf_source *source, struct op_lane *lane, bool online)
{
	bool attached = lane->channels[OP_CHANNEL_RECORDS].events.count;

	// It has gone and come back since the last look, and nobody saw what ran on it.
	if (attached && online && op_lane_was_dropped(lane)) {
		op_lane_close_events(lane);
		source->lost[OP_CHANNEL_RECORDS]++;
		attached = false;
	}
	if (attached && !online)
		op_lane_close_events(lane);
	if (attached || !online)
		return NULL;
	op_auto(op_error) struct op_error *error = op_attach_cpu(lane);

	if (error)
		return error->code == ENODEV ? NULL : op_take(&error);
	if (lane->slowdown > 1)
		OP_TRY(op_lane_slow_down(lane, lane->slowdown));
	op_lane_was_dropped(lane); // the first reading, for the next to compare with
	if (lane->has_reader)
		OP_TRY(op_lane_start_reader(lane));
	return source->enabled ? op_lane_enable(lane, true) : NULL;
}

static struct op_error *follow_cpus(struct perf_source *source)
{
	op_auto(op_vector) op_u32_vector online = { 0 };

	source->next_cpu_check = op_now() + CPU_CHECK_INTERVAL;
	OP_TRY(source->online_cpus(&online));
	op_vector_each(lane, &source->lanes)
		OP_TRY(follow_cpu(source, *lane, contains(&online, (*lane)->cpu)));
	return NULL;
}

// A thread that the kernel is in the middle of creating is in no list yet, but has already
// inherited what it will. So it misses both an attachment and a change of state, until they are
// repeated. That is done as well as it can be: the process may be gone by now.
static void take_second_look(struct perf_source *source)
{
	if (source->unsettled_pid)
		op_error_free(op_attach_process(&source->lanes, source->unsettled_pid,
						&source->seen_threads));
	op_vector_each(lane, &source->lanes)
		op_error_free(op_lane_enable(*lane, source->enabled));
	op_map_cleanup(&source->seen_threads);
	source->unsettled_pid = 0;
	source->second_look = 0;
}

static int compare_queued(const void *left, const void *right)
{
	const struct op_queued *a = left;
	const struct op_queued *b = right;

	return a->time != b->time ? OP_COMPARE(a->time, b->time) : OP_COMPARE(a->order, b->order);
}

static void drop_delivered(struct perf_source *source)
{
	op_queued_vector *pending = &source->pending;

	if (!source->delivered)
		return;
	pending->count -= source->delivered;
	memmove(pending->items, pending->items + source->delivered,
		pending->count * sizeof(*pending->items));
	source->delivered = 0;
}

static bool holds_back_process_record(const struct perf_source *source)
{
	const struct op_queued *items = source->pending.items;

	for (size_t i = source->pending.count; i && items[i - 1].time > source->horizon; i--)
		if (items[i - 1].record->trace.type != OP_TRACE_SAMPLE)
			return true;
	return false;
}

static uint64_t fetch(struct op_source *base)
{
	struct perf_source *source = (struct perf_source *)base;
	uint64_t now = op_now();
	uint64_t horizon = source->enabled ? now - OP_SETTLING_TIME : now;

	source->horizon = OP_MAX(source->horizon, horizon);
	op_wake_clear(&source->wake);
	drop_delivered(source);
	op_vector_each(lane, &source->lanes)
		op_lane_collect(*lane, &source->pending, source->lost);
	if (base->wall)
		op_wall_collect(base->wall, &source->pending);
	op_vector_sort(&source->pending, compare_queued);
	if (holds_back_process_record(source))
		op_wake_collector(&source->wake);
	if (source->second_look && now >= source->second_look)
		take_second_look(source);
	// The clock goes with its process, so it is read while it can be.
	if (source->scope == OP_SCOPE_PROCESS)
		update_cpu_time(base);
	// After a failure, the next check tries again.
	if (source->scope == OP_SCOPE_SYSTEM && now >= source->next_cpu_check)
		op_error_free(follow_cpus(source));
	return source->horizon;
}

static bool next_loss(struct perf_source *source, struct op_trace *trace)
{
	bool records = source->lost[OP_CHANNEL_RECORDS];
	uint64_t *lost = &source->lost[records ? OP_CHANNEL_RECORDS : OP_CHANNEL_SAMPLES];

	if (!*lost)
		return false;
	*trace = (struct op_trace){ .type = records ? OP_TRACE_LOST_RECORDS : OP_TRACE_LOST_SAMPLES,
				    .time = source->horizon,
				    .lost = *lost };
	source->last_time = source->horizon;
	*lost = 0;
	return true;
}

static bool next(struct op_source *base, struct op_trace *trace)
{
	struct perf_source *source = (struct perf_source *)base;

	while (source->delivered < source->pending.count &&
	       source->pending.items[source->delivered].time <= source->horizon) {
		const struct op_queued *queued = &source->pending.items[source->delivered++];

		op_queued_release(queued);
		if (source->scope == OP_SCOPE_PROCESS &&
		    op_is_duplicate(&source->duplicates, queued->record))
			continue;
		*trace = queued->record->trace;
		// A virtual CPU can stall in the middle of a record for longer than it takes to
		// settle.
		trace->time = source->last_time = OP_MAX(source->last_time, trace->time);
		return true;
	}
	return next_loss(source, trace);
}

static struct op_error *enable(struct op_source *base, bool on)
{
	struct perf_source *source = (struct perf_source *)base;

	if (on == source->enabled)
		return NULL;
	op_vector_each(lane, &source->lanes) {
		OP_TRY(op_lane_enable(*lane, on));
		if (!on)
			op_lane_ask_for_losses(*lane);
	}
	update_cpu_time(base);
	source->enabled = on;
	if (base->wall)
		op_wall_enable(base->wall, on);
	if (source->scope != OP_SCOPE_SYSTEM)
		source->second_look = op_now() + SECOND_LOOK_DELAY;
	return NULL;
}

static struct op_error *slow_down(struct op_source *base, uint32_t factor)
{
	struct perf_source *source = (struct perf_source *)base;

	op_vector_each(lane, &source->lanes) {
		op_auto(op_error) struct op_error *error = op_lane_slow_down(*lane, factor);

		OP_TRY(op_lane_enable(*lane, source->enabled));
		OP_TRY(op_take(&error));
	}
	return NULL;
}

static void free_lanes(op_lanes *lanes)
{
	op_vector_each(lane, lanes)
		op_lane_free(*lane);
	op_vector_cleanup(lanes);
}

static void free_source(struct op_source *base)
{
	struct perf_source *source = (struct perf_source *)base;

	op_wall_free(base->wall);
	op_wake_stop_readers(&source->wake);
	free_lanes(&source->lanes);
	op_wake_cleanup(&source->wake);
	op_vector_cleanup(&source->pending);
	op_map_cleanup(&source->seen_threads);
	op_duplicates_cleanup(&source->duplicates);
	op_descriptor_cleanup(&source->plan.cgroup);
	free(source);
}

// The caller frees it.
static char *memory_remedy(void)
{
	struct rlimit limit = { 0 };

	getrlimit(RLIMIT_MEMLOCK, &limit);
	return op_format(
		"raise 'ulimit -l' (now %s) or kernel.perf_event_mlock_kb (now %ld, shared "
		"by all of a user's profilers)",
		limit.rlim_cur == RLIM_INFINITY ? "unlimited" : op_format_size(limit.rlim_cur).text,
		op_kernel_setting("perf_event_mlock_kb", 0));
}

static struct op_error *open_lanes(struct perf_source *source, const op_u32_vector *cpus)
{
	size_t queue_limit = OP_MAX(OP_MIN(QUEUE_BUDGET / cpus->count, LARGEST_QUEUE), LEAST_QUEUE);

	free_lanes(&source->lanes);
	op_vector_each(cpu, cpus) {
		struct op_lane *lane = NULL;

		OP_TRY(op_lane_open(*cpu, &source->plan, &source->wake, queue_limit, &lane));
		op_vector_push(&source->lanes, lane);
	}
	return NULL;
}

// An offline CPU gets a lane too: a thread's events cannot be added to its descendants later.
static struct op_error *open_lanes_that_fit(struct perf_source *source, op_strings *notices)
{
	op_auto(op_vector) op_u32_vector cpus = { 0 };
	const struct op_ring_sizes *sizes = &source->plan.ring_sizes;
	size_t wanted = sizes->samples;
	struct op_error *error;

	OP_TRY(op_present_cpus(&cpus));
	while ((error = open_lanes(source, &cpus)) && error->code == ENOBUFS &&
	       op_plan_shrink_rings(&source->plan))
		op_error_free(error);
	if (error ? error->code != ENOBUFS : sizes->samples == wanted)
		return error;
	op_auto_free char *remedy = memory_remedy();

	if (error)
		return op_error_remedy(error, "%s", remedy);
	op_vector_push(notices, op_format("each CPU's sample ring is %s instead of %s; if samples "
					  "are lost, %s",
					  op_format_size(sizes->samples).text,
					  op_format_size(wanted).text, remedy));
	return NULL;
}

static struct op_error *attach_scope(struct perf_source *source, pid_t pid)
{
	if (source->scope == OP_SCOPE_SYSTEM)
		return follow_cpus(source);
	if (source->scope == OP_SCOPE_COMMAND) {
		source->enabled = true;
		return op_attach_thread(&source->lanes, pid);
	}
	if (pid <= 0 || clock_getcpuclockid(pid, &source->process_clock))
		return op_error_sys(ESRCH, "cannot profile process %d", pid);
	OP_TRY(op_attach_process(&source->lanes, pid, &source->seen_threads));
	source->unsettled_pid = pid;
	source->second_look = op_now() + SECOND_LOOK_DELAY;
	return NULL;
}

struct op_error *op_perf_source_open(const struct op_perf_options *options, op_strings *notices,
				     struct op_source **source)
{
	static const struct op_source_type type = { .fetch = fetch,
						    .next = next,
						    .enable = enable,
						    .cpu_time = update_cpu_time,
						    .slow_down = slow_down,
						    .free = free_source };
	struct perf_source *perf = op_new(struct perf_source);
	op_auto(op_source) struct op_source *base = &perf->base;

	base->type = &type;
	perf->scope = options->scope;
	perf->plan.cgroup = -1;
	perf->online_cpus = options->online_cpus ? options->online_cpus : op_online_cpus;
	op_raise_soft_limit(RLIMIT_NOFILE);
	op_raise_soft_limit(RLIMIT_MEMLOCK);
	OP_TRY(op_wake_open(&perf->wake));
	base->wake_fd = perf->wake.collector_fd;
	OP_TRY(op_proc_check_mount());
	OP_TRY(op_plan_make(options, notices, &perf->plan));
	if (options->cgroup)
		OP_TRY(op_cgroup_open(options->cgroup, &perf->plan.cgroup));
	perf->plan.sp_index = options->sp_index;
	perf->plan.tops = &base->tops;
	OP_TRY(open_lanes_that_fit(perf, notices));
	struct op_error *error = attach_scope(perf, options->pid);
	if (error && options->cgroup && op_event_is_forbidden(error->code))
		return op_error_context(error,
					"a cgroup takes the same privilege as the whole system");
	OP_TRY(error);
	OP_TRY(op_attach_check(&perf->lanes, &perf->plan));
	// Threads come last: once there are some, each growth of the descriptor table waits for
	// RCU.
	op_vector_each(lane, &perf->lanes)
		OP_TRY(op_lane_start_reader(*lane));
	if (options->wall_interval)
		OP_TRY(op_wall_open(options, &perf->plan, &perf->lanes, &base->wall));
	*source = op_take(&base);
	return NULL;
}
