#include "daemon/wall/wall.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <poll.h>
#include <sys/eventfd.h>

#include "daemon/source/reader.h"
#include "daemon/wall/census.h"

#define CENSUS_INTERVAL OP_SECOND
#define RECOVERY_INTERVAL (100 * OP_MILLISECOND) // between censuses while records are being lost

enum {
	LOOKS_PER_TICK = 8,
	LONGEST_TICK = 3, // in intervals; a longer sleep is sure to be seen
	TICKS_AVERAGED = 64,
	DENIAL_LIMIT = 16,
};

// What we need of a record.
struct change {
	uint64_t time;
	uint32_t order;
	enum op_trace_type type;
	enum op_trace_switch how;
	uint32_t tgid;
	uint32_t tid;
	uint32_t parent;
};

struct op_wall {
	const op_lanes *lanes;
	int64_t clock_offset;
	uint64_t interval;
	pid_t attached; // or 0
	struct op_sleeper_reader reader;
	pthread_t watcher;
	bool has_watcher;
	int stop_fd;

	// The watcher's own.
	unsigned short random[3];
	uint64_t mean_tick;
	struct op_sleeper sleeper;

	pthread_mutex_t lock; // guards the rest, and the draining of rings
	bool enabled;
	bool looking;
	OP_VECTOR(struct change) changes;
	struct op_wall_threads threads;
	struct op_wall_census census;
	uint64_t last_census;
	uint64_t next_account;
	bool distrust; // records were lost since the last census
	uint64_t overflows; // times that a ring was found full
	uint64_t lost_announced;
	uint64_t lost_told;
	op_u32_vector denied; // tgids, of which the user has been told of the first `told`
	size_t told;
};

static const struct op_sample_layout *no_layout(uint64_t id, const void *context)
{
	(void)id;
	(void)context;
	return NULL;
}

static void take_record(struct op_bytes bytes, void *context)
{
	struct op_wall *wall = context;
	struct op_perf_record record;
	const struct op_trace *trace = &record.trace;

	if (!wall->enabled || !op_perf_record_parse(bytes, no_layout, NULL, &record))
		return;
	if (trace->type == OP_TRACE_LOST_RECORDS) {
		wall->lost_announced += trace->lost;
		wall->distrust = true;
	} else if (trace->tgid) {
		op_vector_push(&wall->changes,
			       (struct change){ trace->time + wall->clock_offset,
						wall->changes.count, trace->type, trace->how,
						trace->tgid, trace->tid, trace->fork.parent_tgid });
	}
}

static void apply(struct op_wall *wall, const struct change *change)
{
	struct op_wall_threads *threads = &wall->threads;
	struct op_wall_thread *thread = op_wall_thread(threads, change->tid);
	struct op_wall_census *census = &wall->census;
	bool is_new_process = change->tgid != change->parent;

	if (change->type == OP_TRACE_SWITCH) {
		if (thread)
			op_wall_threads_switch(threads, thread, change->how, change->time);
		else if (!census->choice)
			op_wall_threads_adopt(threads, change->tgid, change->tid, change->time);
	} else if (change->type == OP_TRACE_FORK) {
		if (is_new_process ?
			    op_wall_census_admit(census, change->tgid, change->parent) :
			    !census->choice || op_map_get(&census->processes, change->tgid))
			op_wall_threads_add_new(threads, change->tgid, change->tid, change->time);
	} else if (change->type == OP_TRACE_EXEC &&
		   op_wall_census_admit(census, change->tgid, change->tgid)) {
		op_wall_threads_exec(threads, change->tgid, change->time);
	} else if (change->type != OP_TRACE_COMM && thread) {
		op_wall_threads_end(threads, thread, change->time);
	}
}

static int compare_changes(const void *left, const void *right)
{
	const struct change *a = left;
	const struct change *b = right;

	return a->time != b->time ? OP_COMPARE(a->time, b->time) : OP_COMPARE(a->order, b->order);
}

// Each ring is in order, so records from one CPU need no sorting.
static void sort_changes(struct op_wall *wall)
{
	for (size_t i = 1; i < wall->changes.count; i++) {
		if (wall->changes.items[i].time < wall->changes.items[i - 1].time) {
			op_vector_sort(&wall->changes, compare_changes);
			return;
		}
	}
}

// The kernel announces a loss only with that CPU's next record, which may never come.
static void drain(struct op_wall *wall, struct op_ring *ring)
{
	if (op_ring_drain(ring, take_record, wall) > ring->size - ring->size / 8) {
		wall->overflows++;
		wall->distrust = true;
	}
}

// Brings the threads up to now, and gives that time. A thread's record is in its ring before the
// thread goes on, so no record up to a time taken before draining can lack its predecessor.
static uint64_t advance(struct op_wall *wall)
{
	uint64_t now = op_now();
	size_t kept = 0;

	op_vector_each(lane, wall->lanes)
		drain(wall, &(*lane)->channels[OP_CHANNEL_SWITCHES].ring);
	sort_changes(wall);
	op_vector_each(change, &wall->changes) {
		if (change->time <= now) {
			apply(wall, change);
		} else {
			change->order = kept;
			wall->changes.items[kept++] = *change;
		}
	}
	wall->changes.count = kept;
	return now;
}

static void take_census(struct op_wall *wall, uint64_t now)
{
	op_wall_census_take(&wall->census, &wall->threads, wall->distrust, now);
	wall->last_census = now;
	wall->distrust = false;
}

static void note_denial(struct op_wall *wall, uint32_t tgid)
{
	op_vector_each(known, &wall->denied)
		if (*known == tgid)
			return;
	if (wall->denied.count < DENIAL_LIMIT)
		op_vector_push(&wall->denied, tgid);
}

// Reading another process can block, so the lock is released meanwhile.
static void look_at(struct op_wall *wall, uint32_t tid)
{
	struct op_wall_threads *threads = &wall->threads;
	struct op_wall_thread *thread = op_wall_thread(threads, tid);

	if (!wall->looking || !thread || !thread->place)
		return;
	uint64_t entered = thread->entered;
	uint64_t switches = thread->switches;
	uint64_t overflows = wall->overflows;

	pthread_mutex_unlock(&wall->lock);
	enum op_sleeper_result result = op_sleeper_read(&wall->reader, tid, &wall->sleeper);
	pthread_mutex_lock(&wall->lock);
	uint64_t now = advance(wall);

	thread = op_wall_thread(threads, tid);
	if (!wall->looking || !thread || result == OP_SLEEPER_AWAKE)
		return;
	if (thread->switches != switches || thread->entered != entered ||
	    wall->overflows != overflows) {
		thread->note.account.missed += threads->spacing;
	} else if (result == OP_SLEEPER_GONE) {
		op_wall_threads_end(threads, thread, now);
	} else {
		op_wall_threads_sight(threads, thread, &wall->sleeper, now);
		if (wall->sleeper.denied)
			note_denial(wall, thread->tgid);
	}
}

// Each sleep that has no stack yet has the same chance, so that a busy program costs no more.
static void look(struct op_wall *wall)
{
	struct op_wall_threads *threads = &wall->threads;
	size_t count = threads->unsighted.count;
	size_t looks = OP_MIN(count, LOOKS_PER_TICK);
	size_t first = count ? nrand48(wall->random) % count : 0;
	uint64_t spacing = looks ? wall->mean_tick * count / looks : wall->mean_tick;
	uint32_t tids[LOOKS_PER_TICK];

	threads->spacing = (threads->spacing * 7 + spacing) / 8;
	for (size_t i = 0; i < looks; i++)
		tids[i] = threads->unsighted.items[(first + i * count / looks) % count]->tid;
	for (size_t i = 0; i < looks; i++)
		look_at(wall, tids[i]);
}

static void keep_books(struct op_wall *wall)
{
	uint64_t due = wall->distrust	   ? wall->last_census + RECOVERY_INTERVAL :
		       wall->census.choice ? wall->last_census + CENSUS_INTERVAL :
					     UINT64_MAX;

	if (!wall->enabled || op_now() < OP_MIN(due, wall->next_account))
		return;
	uint64_t now = advance(wall);

	if (now >= due)
		take_census(wall, now);
	if (wall->looking && now >= wall->next_account)
		wall->next_account = op_wall_threads_account(&wall->threads, false, now);
}

// Exponential gaps cannot fall into step with the program, and give each moment the same chance.
static uint64_t next_gap(struct op_wall *wall)
{
	double gap = -log1p(-erand48(wall->random));

	return (uint64_t)((double)wall->interval * OP_MIN(gap, LONGEST_TICK));
}

static void *watch(void *context)
{
	struct op_wall *wall = context;
	size_t count = wall->lanes->count;
	op_auto_free struct pollfd *waits = op_alloc(count + 1, sizeof(*waits));
	uint64_t last_tick = op_now();
	uint64_t next_tick = last_tick;

	for (size_t i = 0; i < count; i++)
		waits[i] = (struct pollfd){
			wall->lanes->items[i]->channels[OP_CHANNEL_SWITCHES].ring.fd, POLLIN, 0
		};
	waits[count] = (struct pollfd){ wall->stop_fd, POLLIN, 0 };
	pthread_setname_np(pthread_self(), "op-wall");
	op_reader_ask_for_prompt_wake_ups();
	while (!waits[count].revents) {
		pthread_mutex_lock(&wall->lock);
		uint64_t now = advance(wall);

		if (now >= next_tick) {
			uint64_t gap = OP_MIN(now - last_tick, 10 * wall->interval);

			wall->mean_tick += gap / TICKS_AVERAGED - wall->mean_tick / TICKS_AVERAGED;
			last_tick = now;
			look(wall);
			keep_books(wall);
			now = op_now();
			next_tick = now + (wall->threads.by_tid.count || !wall->census.choice ?
						   next_gap(wall) :
						   10 * wall->interval);
		}
		pthread_mutex_unlock(&wall->lock);
		struct timespec pause = op_to_timespec(next_tick - now);
		ppoll(waits, count + 1, &pause, NULL);
	}
	return NULL;
}

static uint32_t add_event(struct op_event_list *events, uint64_t interval)
{
	struct op_event_info info = {
		.id = events->count + 1,
		.name = op_strdup(OP_WALL_EVENT),
		.description = op_strdup("Elapsed time of each thread, on a CPU or off it"),
		.unit = OP_UNIT_NANOSECONDS,
		.flags = OP_EVENT_KERNEL | OP_EVENT_USER |
			 (events->items[0].info.flags & OP_EVENT_STACKS),
		.period = interval,
		.unit_mask_text = op_strdup("No unit mask"),
	};

	return op_vector_push(events, (struct op_event){ .info = info });
}

struct op_error *op_wall_open(const struct op_perf_options *options, const struct op_plan *plan,
			      const op_lanes *lanes, struct op_wall **result)
{
	struct op_wall *wall = op_new(struct op_wall);
	uint64_t seed = op_now();

	*result = wall;
	wall->lanes = lanes;
	wall->clock_offset = plan->clock_offset;
	wall->interval = wall->mean_tick = wall->threads.spacing = options->wall_interval;
	wall->attached = options->scope == OP_SCOPE_PROCESS ? options->pid : 0;
	wall->enabled = options->scope == OP_SCOPE_COMMAND;
	wall->census.choice = options->wall_choice;
	wall->threads.event = add_event(options->events, wall->interval);
	wall->threads.register_count = plan->register_count;
	wall->reader.tops = plan->tops;
	wall->reader.with_stacks = options->events->items[0].info.flags & OP_EVENT_STACKS;
	if (wall->reader.with_stacks && options->events->items[0].info.flags & OP_EVENT_KERNEL)
		op_kernel_stack_load_names(&wall->reader.kernel_names);
	memcpy(wall->random, &seed, sizeof(wall->random));
	pthread_mutex_init(&wall->lock, NULL);
	wall->stop_fd = eventfd(0, EFD_CLOEXEC);
	int code = wall->stop_fd < 0 ? errno : op_reader_create(&wall->watcher, watch, wall);

	wall->has_watcher = !code;
	return code ? op_error_remedy(op_error_sys(code, "cannot start a thread for wall time"),
				      "check `ulimit -n`, `ulimit -u` and the cgroup's pids.max") :
		      NULL;
}

void op_wall_free(struct op_wall *wall)
{
	if (!wall)
		return;
	if (wall->has_watcher) {
		eventfd_write(wall->stop_fd, 1);
		pthread_join(wall->watcher, NULL);
	}
	op_descriptor_cleanup(&wall->stop_fd);
	op_map_cleanup(&wall->reader.kernel_names);
	op_map_cleanup(&wall->census.processes);
	op_wall_threads_cleanup(&wall->threads);
	op_vector_cleanup(&wall->changes);
	op_vector_cleanup(&wall->denied);
	pthread_mutex_destroy(&wall->lock);
	free(wall);
}

void op_wall_enable(struct op_wall *wall, bool on)
{
	pthread_mutex_lock(&wall->lock);
	uint64_t now = advance(wall);

	wall->enabled = on;
	if (on && wall->attached)
		op_map_put(&wall->census.processes, wall->attached, 1);
	if (on)
		take_census(wall, now);
	else
		op_wall_threads_end_each(&wall->threads, NULL, NULL, now);
	wall->changes.count = 0;
	pthread_mutex_unlock(&wall->lock);
}

void op_wall_collect(struct op_wall *wall, op_queued_vector *out)
{
	pthread_mutex_lock(&wall->lock);
	advance(wall);
	op_queue_collect(&wall->threads.notes, out);
	pthread_mutex_unlock(&wall->lock);
}

void op_wall_begin_slice(struct op_wall *wall)
{
	if (!wall)
		return;
	pthread_mutex_lock(&wall->lock);
	op_wall_threads_forget_sightings(&wall->threads);
	wall->looking = true;
	wall->denied.count = wall->told = 0;
	pthread_mutex_unlock(&wall->lock);
}

bool op_wall_end_slice(struct op_wall *wall)
{
	if (!wall)
		return false;
	pthread_mutex_lock(&wall->lock);
	op_wall_threads_account(&wall->threads, true, advance(wall));
	op_wall_threads_forget_sightings(&wall->threads);
	wall->looking = false;
	pthread_mutex_unlock(&wall->lock);
	return true;
}

static uint64_t count_lost(const struct op_wall *wall)
{
	uint64_t asked = 0;

	op_vector_each(lane, wall->lanes)
		asked += (*lane)->channels[OP_CHANNEL_SWITCHES].lost_when_asked;
	return OP_MAX(asked, wall->lost_announced);
}

struct op_error *op_wall_notice(struct op_wall *wall)
{
	struct op_error *notice = NULL;

	if (!wall)
		return NULL;
	pthread_mutex_lock(&wall->lock);
	uint64_t lost = count_lost(wall) - wall->lost_told;

	if (wall->told < wall->denied.count) {
		notice = op_sleeper_explain_denial(wall->denied.items[wall->told++]);
	} else if (lost && !wall->looking) {
		notice = op_error_new("%" PRIu64 " context-switch records were lost, so some wall "
				      "time has the wrong state or stack, and a thread may start "
				      "or end late; raise --ring-size",
				      lost);
		wall->lost_told += lost;
	}
	pthread_mutex_unlock(&wall->lock);
	return notice;
}
