#include "daemon/source/plan.h"

#include "libop/base/clock.h"
#include "libop/event/open.h"
#include "libop/proc/namespaces.h"

enum {
	STACK_COPY_LIMIT = 65528,
	// PERF_FORMAT_LOST, which headers before Linux 6.0 lack.
	FORMAT_LOST = 1 << 4,

	LEAST_DEFAULT_RING = 64 << 10,
	LARGEST_DEFAULT_RING = 4 << 20,
	LARGEST_RING = 1 << 30,
	RECORD_RING = 256 << 10,
	LEAST_RECORD_RING = 16 << 10, // a path may take 4 KiB
	SWITCH_RING = 1 << 20,
	RING_FILLS_PER_SECOND = 4,
	RECORD_PAUSE = 1,
	// A whole machine may never stop starting processes, and each wake-up has a cost.
	SYSTEM_RECORD_PAUSE = 20,

	// Guesses, for sizing rings.
	PLAIN_SAMPLE_SIZE = 56,
	CHAIN_SIZE = 512,
	HARDWARE_EVENTS_PER_SECOND = 2000000000,
	SOFTWARE_EVENTS_PER_SECOND = 500000,
};

static void set_common(struct perf_event_attr *attr)
{
	attr->sample_type = OP_SAMPLE_IDENTITY;
	attr->sample_id_all = 1;
	attr->use_clockid = 1;
	attr->clockid = CLOCK_MONOTONIC;
}

struct perf_event_attr op_plan_dummy_event(void)
{
	struct perf_event_attr attr = { .type = PERF_TYPE_SOFTWARE,
					.config = PERF_COUNT_SW_DUMMY,
					.exclude_kernel = 1,
					.exclude_hv = 1 };

	set_common(&attr);
	return attr;
}

static void set_scope(struct perf_event_attr *attr, enum op_scope_kind scope)
{
	attr->inherit = scope != OP_SCOPE_SYSTEM;
	attr->enable_on_exec = scope == OP_SCOPE_COMMAND;
	attr->disabled |= attr->enable_on_exec;
}

// Newest first: Linux 6.0, 5.12, 5.7 and 5.1.
static bool drop_newest_feature(struct perf_event_attr *attr)
{
	if (attr->read_format & FORMAT_LOST)
		attr->read_format &= ~(uint64_t)FORMAT_LOST;
	else if (attr->build_id)
		attr->build_id = 0;
	else if (attr->cgroup)
		attr->cgroup = 0;
	else if (attr->ksymbol)
		attr->ksymbol = 0;
	else
		return false;
	return true;
}

static void plan_tracker(const struct op_perf_options *options, struct op_planned_event *tracker)
{
	struct perf_event_attr *attr = &tracker->attr;

	tracker->name = "a perf event";
	*attr = op_plan_dummy_event();
	attr->read_format = PERF_FORMAT_TOTAL_TIME_RUNNING | FORMAT_LOST;
	attr->mmap = attr->mmap2 = attr->build_id = 1;
	attr->comm = attr->comm_exec = attr->task = attr->cgroup = 1;
	op_vector_each(event, options->events)
		attr->ksymbol |= !event->attr.exclude_kernel;
	while (op_event_probe(attr) == EINVAL && drop_newest_feature(attr))
		continue;
	set_scope(attr, options->scope);
}

static void plan_switches(const struct op_perf_options *options, struct op_plan *plan)
{
	struct perf_event_attr *attr = &plan->switches.attr;

	plan->switches.name = "an event for context switches";
	*attr = op_plan_dummy_event();
	attr->read_format = plan->tracker.attr.read_format;
	attr->context_switch = attr->task = attr->comm = attr->comm_exec = attr->disabled = 1;
	set_scope(attr, options->scope);
}

// True if it had to, and could, leave the kernel out.
static bool narrow_to_user(struct op_event *event)
{
	struct perf_event_attr narrowed = event->attr;

	narrowed.exclude_kernel = narrowed.exclude_hv = 1;
	if (event->attr.exclude_kernel || event->attr.exclude_user ||
	    !op_event_is_forbidden(op_event_probe(&event->attr)) || op_event_probe(&narrowed))
		return false;
	event->attr = narrowed;
	event->info.flags &= ~OP_EVENT_KERNEL;
	return true;
}

static void narrow_events(struct op_event_list *events, op_strings *notices)
{
	bool narrowed = false;

	op_vector_each(event, events)
		narrowed |= narrow_to_user(event);
	if (narrowed)
		op_vector_push(notices,
			       op_format("profiling user space only: kernel.perf_event_paranoid is "
					 "%ld, and kernel samples need 1 or less, or CAP_PERFMON",
					 op_event_paranoia()));
}

static void plan_stacks(const struct op_perf_options *options, struct op_planned_event *planned)
{
	struct perf_event_attr *attr = &planned->attr;

	attr->sample_type |= PERF_SAMPLE_CALLCHAIN;
	attr->exclude_callchain_kernel = attr->exclude_kernel;
	planned->layout.has_chain = true;
	if (!options->register_mask)
		return;
	attr->sample_type |= PERF_SAMPLE_REGS_USER;
	attr->sample_regs_user = options->register_mask;
	planned->layout.register_count = __builtin_popcountll(options->register_mask);
	if (!options->stack_copy_size)
		return;
	attr->sample_type |= PERF_SAMPLE_STACK_USER;
	attr->sample_stack_user = options->stack_copy_size;
	planned->layout.has_stack = true;
}

// It takes Linux 5.7 and CONFIG_CGROUP_PERF.
static bool samples_can_name_cgroups(void)
{
	struct perf_event_attr attr = op_plan_dummy_event();

	attr.sample_type |= PERF_SAMPLE_CGROUP;
	return !op_event_probe(&attr);
}

static void plan_event(const struct op_perf_options *options, const struct op_event *event,
		       struct op_planned_event *planned)
{
	struct perf_event_attr *attr = &planned->attr;

	planned->name = event->info.name;
	*attr = event->attr;
	set_common(attr);
	set_scope(attr, options->scope);
	attr->disabled = 1;
	attr->sample_type |= PERF_SAMPLE_IP;
	planned->layout.has_cgroup = samples_can_name_cgroups();
	if (planned->layout.has_cgroup)
		attr->sample_type |= PERF_SAMPLE_CGROUP;
	// Asked for its period, a software event ignores its count and samples every occurrence.
	if (attr->freq)
		attr->sample_type |= PERF_SAMPLE_PERIOD;
	else
		planned->layout.period = attr->sample_period;
	// Hardware counters stop with the CPU, and some of their drivers refuse this.
	attr->exclude_idle = options->scope == OP_SCOPE_SYSTEM && attr->type == PERF_TYPE_SOFTWARE;
	if (event->info.flags & OP_EVENT_STACKS)
		plan_stacks(options, planned);
}

static uint64_t samples_per_second(const struct op_event *event)
{
	if (event->info.frequency)
		return event->info.frequency;
	if (event->info.unit == OP_UNIT_NANOSECONDS)
		return OP_SECOND / event->info.period;
	if (event->attr.type == PERF_TYPE_SOFTWARE)
		return SOFTWARE_EVENTS_PER_SECOND / event->info.period;
	return HARDWARE_EVENTS_PER_SECOND / event->info.period;
}

// The least valid ring size that holds `size` bytes.
static size_t round_ring(size_t size)
{
	size_t rounded = getpagesize();

	while (rounded < size && rounded < LARGEST_RING)
		rounded *= 2;
	return rounded;
}

static void size_rings(const struct op_perf_options *options, struct op_plan *plan)
{
	uint64_t wanted = 0;
	size_t largest = 0;

	for (size_t i = 0; i < plan->event_count; i++) {
		const struct op_planned_event *planned = &plan->events[i];
		size_t size = PLAIN_SAMPLE_SIZE + (planned->layout.has_chain ? CHAIN_SIZE : 0) +
			      planned->attr.sample_stack_user;

		size = OP_MIN(size, UINT16_MAX);
		largest = OP_MAX(largest, size);
		wanted += size * samples_per_second(&options->events->items[i]);
	}
	wanted /= RING_FILLS_PER_SECOND;
	wanted = OP_MAX(wanted, OP_MAX(8 * largest, LEAST_DEFAULT_RING));
	wanted = options->ring_size ? options->ring_size : OP_MIN(wanted, LARGEST_DEFAULT_RING);
	plan->least_sample_ring = round_ring(2 * largest);
	plan->ring_sizes.samples = round_ring(OP_MAX(wanted, plan->least_sample_ring));
	plan->ring_sizes.records = round_ring(RECORD_RING);
	plan->ring_sizes.switches =
		round_ring(options->ring_size ? options->ring_size / 4 : SWITCH_RING);
}

bool op_plan_shrink_rings(struct op_plan *plan)
{
	struct op_ring_sizes *sizes = &plan->ring_sizes;
	bool samples_can = sizes->samples > plan->least_sample_ring;
	bool records_can = sizes->records > round_ring(LEAST_RECORD_RING);

	if (plan->switches.name && sizes->switches > sizes->records &&
	    (!samples_can || sizes->switches * 2 > sizes->samples)) {
		sizes->switches /= 2;
		return true;
	}
	if (records_can && (!samples_can || sizes->records * 2 > sizes->samples))
		sizes->records /= 2;
	else if (samples_can)
		sizes->samples /= 2;
	return samples_can || records_can;
}

struct op_error *op_plan_make(const struct op_perf_options *options, op_strings *notices,
			      struct op_plan *plan)
{
	if (!options->events->count || options->events->count > OP_EVENT_LIMIT)
		return op_error_new("there must be 1 to %d events", OP_EVENT_LIMIT);
	if (options->stack_copy_size > STACK_COPY_LIMIT || options->stack_copy_size % 8)
		return op_error_new("a stack copy must be a multiple of 8 bytes, up to %d",
				    STACK_COPY_LIMIT);
	// Whoever may profile the whole system may profile the kernel.
	if (options->scope != OP_SCOPE_SYSTEM)
		narrow_events(options->events, notices);
	*plan = (struct op_plan){ .event_count = options->events->count,
				  .cgroup = -1,
				  .record_pause = options->scope == OP_SCOPE_SYSTEM ?
							  SYSTEM_RECORD_PAUSE :
							  RECORD_PAUSE,
				  .clock_offset = op_own_clock_offset(),
				  .register_count = __builtin_popcountll(options->register_mask) };
	plan_tracker(options, &plan->tracker);
	if (options->wall_interval)
		plan_switches(options, plan);
	for (size_t i = 0; i < plan->event_count; i++) {
		plan_event(options, &options->events->items[i], &plan->events[i]);
		plan->events[i].layout.event = i;
		plan->events[i].attr.read_format = plan->tracker.attr.read_format;
	}
	size_rings(options, plan);
	return NULL;
}
