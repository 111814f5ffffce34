#include "agents/optrace/harvest.h"

#include <stdio.h>

#include "agents/optrace/threads.h"
#include "libop/base/io.h"
#include "libop/session/layout.h"

enum { CHUNK_SIZE = 1 << 20 };

struct harvest {
	struct op_own_slice *slice;
	struct op_call_dump dump;
	struct op_buffer out;
	bool reset;
	double tick; // in nanoseconds
	uint64_t missed[LIMIT_COUNT];
};

static void write_chunk(struct harvest *harvest)
{
	if (harvest->slice)
		op_own_slice_add_file(harvest->slice, OP_CALLS_FILE, OP_FILE_CALLS, &harvest->out);
	op_buffer_clear(&harvest->out);
}

// The buffer, ready for one more record.
static struct op_buffer *next_record(struct harvest *harvest)
{
	if (harvest->out.size >= CHUNK_SIZE)
		write_chunk(harvest);
	if (!harvest->out.size)
		op_call_dump_put(&harvest->out, &harvest->dump);
	return &harvest->out;
}

static uint64_t nanoseconds(const struct harvest *harvest, uint64_t ticks)
{
	return (uint64_t)((double)ticks * harvest->tick);
}

static uint64_t since_reset(const struct harvest *harvest, uint64_t value, uint64_t *baseline)
{
	uint64_t growth = excess(value, *baseline);

	if (harvest->reset)
		*baseline += growth;
	return growth;
}

static uint64_t take_extreme(const struct harvest *harvest, uint64_t *extreme)
{
	return harvest->reset ? __atomic_exchange_n(extreme, 0, __ATOMIC_RELAXED) : GET(*extreme);
}

static uint64_t larger(uint64_t a, uint64_t b)
{
	return a > b ? a : b;
}

// The time since a thread's last hook. The harvesting thread has just had its own charged.
static uint64_t uncharged(const struct recorder *recorder)
{
	return recorder == own_recorder ? 0 : excess(ticks_now(), GET(recorder->charged_until));
}

// Calls that have not returned count as if they did now.
static void measure_open_frames(struct recorder *recorder)
{
	const struct frame *top = ACQUIRE(recorder->top);
	uint64_t running = recorder_is_asleep(recorder) ? 0 : uncharged(recorder);
	uint64_t now = GET(ACQUIRE(recorder->thread)->totals.profiled) + running;

	for (const struct frame *frame = top; frame > recorder->frames; frame--) {
		struct function *function = ACQUIRE(frame->function);

		durations_add(&function->open_self,
			      GET(frame->self) + (frame == top ? running : 0));
		if (GET(function->outermost) == frame)
			durations_add(&function->open_total, excess(now, GET(frame->start)));
	}
}

static struct op_durations take_durations(const struct harvest *harvest, struct durations *closed,
					  struct durations *open, struct durations *baseline)
{
	uint64_t count = since_reset(harvest, GET(closed->count), &baseline->count) + open->count;
	uint64_t sum = since_reset(harvest, GET(closed->sum) + open->sum, &baseline->sum);
	uint64_t max = larger(take_extreme(harvest, &closed->max), open->max);
	uint64_t min = ~larger(take_extreme(harvest, &closed->inverted_min), open->inverted_min);

	*open = (struct durations){ 0 };
	if (!count)
		return (struct op_durations){ 0 };
	// A call that spans a reset has only part of its time in the sum.
	uint64_t mean = sum / count;
	max = max > sum ? sum : larger(max, mean);
	min = min > mean ? mean : min;
	return (struct op_durations){ count, nanoseconds(harvest, count == 1 ? sum : min),
				      nanoseconds(harvest, max), nanoseconds(harvest, sum) };
}

static struct op_call_site site_of(const struct function *function)
{
	const struct op_own_module *module = ACQUIRE(function->module);
	struct op_call_site site = { 0, function->address };

	if (module && op_own_module_offset(module, function->address, &site.offset))
		site.image = module->image.id;
	return site;
}

static void put_function(struct harvest *harvest, struct function *function)
{
	struct function_totals *now = &function->totals;
	struct function_totals *baseline = &function->baseline;
	struct op_call_totals totals = {
		.entered = since_reset(harvest, GET(now->entered), &baseline->entered),
		.calls_made = since_reset(harvest, GET(now->calls_made), &baseline->calls_made),
		.total = take_durations(harvest, &now->total, &function->open_total,
					&baseline->total),
		.self = take_durations(harvest, &now->self, &function->open_self, &baseline->self),
	};

	if (totals.entered || totals.calls_made || totals.self.count || totals.total.count)
		op_call_function_put(next_record(harvest),
				     &(struct op_call_function){ site_of(function), totals });
}

static void put_tables(struct harvest *harvest, struct recorder *recorder)
{
	measure_open_frames(recorder);
	for (size_t i = 0, count = ACQUIRE(recorder->function_count); i < count; i++)
		put_function(harvest, &recorder->functions[i]);
	for (size_t i = 0, count = ACQUIRE(recorder->arc_count); i < count; i++) {
		struct arc *arc = &recorder->arcs[i];
		struct op_call_arc record = { site_of(arc->caller), site_of(arc->callee),
					      since_reset(harvest, GET(arc->count),
							  &arc->baseline) };

		if (record.count)
			op_call_arc_put(next_record(harvest), &record);
	}
	for (int i = 0; i < LIMIT_COUNT; i++)
		harvest->missed[i] += since_reset(harvest, GET(recorder->missed[i]),
						  &recorder->missed_baseline[i]);
	harvest->missed[LIMIT_THREADS] += since_reset(harvest, GET(recorder->unlisted.totals.calls),
						      &recorder->unlisted.baseline.calls);
}

static const char *read_thread_name(uint32_t tid, char *name, size_t size)
{
	char path[64];

	snprintf(path, sizeof(path), "/proc/self/task/%u/comm", tid);
	size_t length = op_read_head(path, name, size);
	name[length ? length - 1 : 0] = '\0';
	return name;
}

static void put_thread(struct harvest *harvest, struct thread *thread, size_t index)
{
	enum thread_life life = ACQUIRE(thread->life);
	struct thread_totals *now = &thread->totals;
	struct thread_totals *baseline = &thread->baseline;
	char name[32];

	if (life == THREAD_ABSENT || thread->ended_before_reset)
		return;
	bool live = life == THREAD_LIVE;
	bool asleep = live && recorder_is_asleep(thread->recorder);
	uint64_t profiled = GET(now->profiled);
	uint64_t sleep = GET(now->sleep);
	if (live)
		*(asleep ? &sleep : &profiled) += uncharged(thread->recorder);
	uint64_t overhead = since_reset(harvest, GET(now->overhead), &baseline->overhead);
	struct op_call_thread record = {
		.tid = thread->tid,
		.start = index,
		.name = live ? read_thread_name(thread->tid, name, sizeof(name)) :
			       thread->last_name,
		.state = asleep ? OP_THREAD_SLEEPING :
			 live	? OP_THREAD_RUNNING :
				  OP_THREAD_ENDED,
		.calls = since_reset(harvest, GET(now->calls), &baseline->calls),
		.deepest_stack = take_extreme(harvest, &thread->deepest),
		.overflows = since_reset(harvest, GET(now->overflows), &baseline->overflows),
		.rejected = since_reset(harvest, GET(now->rejected), &baseline->rejected),
		.unwinds = since_reset(harvest, GET(now->unwinds), &baseline->unwinds),
		.profiled_time =
			nanoseconds(harvest, since_reset(harvest, profiled, &baseline->profiled)),
		.overhead_time = nanoseconds(harvest, overhead),
		.sleep_time = nanoseconds(harvest, since_reset(harvest, sleep, &baseline->sleep)),
	};

	op_call_thread_put(next_record(harvest), &record);
	thread->ended_before_reset = harvest->reset && !live;
}

static void put_module(struct harvest *harvest, const struct op_own_module *module)
{
	size_t code = module->segment_count;

	for (size_t i = 0; i < code + module->data_segment_count; i++) {
		const struct op_own_segment *segment =
			i < code ? &module->segments[i] : &module->data_segments[i - code];
		struct op_call_module record = {
			.image = module->image.id,
			.start = segment->start,
			.end = segment->end,
			.offset = segment->offset,
			.protection = segment->protection,
			.loaded = module->loaded,
		};

		op_call_module_put(next_record(harvest), &record);
	}
}

static void put_limits(struct harvest *harvest)
{
	static uint64_t unrecorded_baseline;
	uint64_t unrecorded =
		since_reset(harvest, threads_unrecorded_calls(), &unrecorded_baseline);

	for (int i = 0; i < LIMIT_COUNT; i++) {
		struct op_call_limit limit = { limit_rules[i].name, limit_rules[i].variable,
					       settings_limit(i), harvest->missed[i] };

		if (limit.missed)
			op_call_limit_put(next_record(harvest), &limit);
	}
	if (unrecorded && harvest->slice)
		complain(
			"%llu calls were left out for want of address space; lower OPTRACE_FRAMES, "
			"OPTRACE_ARCS and OPTRACE_FUNCTIONS",
			(unsigned long long)unrecorded);
}

void harvest(struct op_own_slice *slice, struct op_call_dump dump, bool reset)
{
	struct harvest harvest = { slice, dump, .reset = reset, .tick = nanoseconds_per_tick() };
	size_t count;
	struct thread *threads = threads_rows(&count);

	harvest.dump.clock = settings_use_counter() ? "cycle-counter" : "monotonic";
	harvest.dump.hook_cost = nanoseconds(&harvest, threads_hook_cost() * 2 * 1000);
	for (struct recorder *recorder = threads_recorders(); recorder; recorder = recorder->next)
		put_tables(&harvest, recorder);
	for (size_t i = 0; i < count; i++)
		put_thread(&harvest, &threads[i], i);
	for (size_t i = 0; i < traced_modules.count; i++)
		put_module(&harvest, &traced_modules.items[i]);
	put_limits(&harvest);
	write_chunk(&harvest);
	op_buffer_cleanup(&harvest.out);
}

bool harvest_find_modules(void)
{
	bool complete = true;

	for (struct recorder *recorder = threads_recorders(); recorder; recorder = recorder->next)
		for (size_t i = 0, count = ACQUIRE(recorder->function_count); i < count; i++) {
			struct function *function = &recorder->functions[i];

			if (!GET(function->module))
				PUBLISH(function->module,
					op_own_modules_find(&traced_modules, function->address));
			complete = complete && GET(function->module);
		}
	return complete;
}
