#include "daemon/collector/collector.h"

#include <inttypes.h>

#include "daemon/collector/budget.h"
#include "daemon/collector/converter.h"
#include "daemon/collector/log_quota.h"
#include "daemon/collector/jvm_events.h"
#include "daemon/collector/rate.h"
#include "daemon/collector/reserve.h"
#include "daemon/collector/short_lives.h"
#include "daemon/collector/tracker.h"
#include "daemon/memory/trace.h"
#include "daemon/wall/wall.h"
#include "libop/base/clock.h"
#include "libop/base/file.h"
#include "libop/base/units.h"
#include "libop/session/layout.h"

#define FLUSH_INTERVAL OP_SECOND
#define NAMING_INTERVAL (200 * OP_MILLISECOND)
// A slice that is due to end waits this long for a moment when no sample waits for its code.
#define BOUNDARY_PATIENCE (500 * OP_MILLISECOND)

enum { LARGEST_STACK_COPY = 65528 }; // the kernel's limit

// Milliseconds between steps.
enum {
	SOON = 2, // also gathers a burst of records into one step
	IN_A_HURRY = 10,
	WHILE_READING = 100, // code from a JVM's memory, which must happen soon after its samples
	WHILE_BUSY = 200,
	WHILE_IDLE = 250,
};

struct op_collector {
	struct op_collector_context context;
	struct op_source *source;
	struct op_tracker *tracker;
	uint64_t handled; // every sample before this time is stored
	bool busy;
	bool someone_waits;
	uint64_t woken; // when the source last asked for a step
	uint64_t next_flush;
	uint64_t next_naming;
	uint64_t cpu_time; // at the last flush
	uint64_t exits; // of threads
	struct op_rate rate;
	struct op_converter converter;

	// Of a continuous recording.
	uint64_t slice_due; // when the open slice should end
	uint64_t closing_round; // in which op_collector_end_slice() last closed one
	int reserve;
	struct op_error *outage; // why no slice is open, though one should be
	uint64_t outage_start;
	uint64_t dropped; // samples, since then
};

void op_collector_configure_source(struct op_perf_options *options)
{
	options->register_mask = OP_HOST_CPU->perf_mask;
	options->stack_copy_size = LARGEST_STACK_COPY;
	options->sp_index = 0;
	while (OP_HOST_CPU->from_perf[options->sp_index] != OP_HOST_CPU->sp)
		options->sp_index++;
}

static void adopt_running_processes(struct op_collector *collector)
{
	const struct op_collector_options *options = collector->context.options;
	op_auto(op_vector) op_u32_vector tgids = { 0 };

	if (options->scope == OP_SCOPE_SYSTEM)
		op_proc_processes(&tgids);
	else if (options->scope == OP_SCOPE_PROCESS)
		op_vector_push(&tgids, options->pid);
	op_vector_each(tgid, &tgids)
		op_tracker_adopt(collector->tracker, *tgid);
}

struct op_error *op_collector_new(const struct op_collector_options *options,
				  struct op_source *source, struct op_collector **result)
{
	op_auto(op_collector) struct op_collector *collector = op_new(struct op_collector);
	struct op_collector_context *context = &collector->context;

	collector->source = source;
	collector->reserve = -1;
	context->stack_tops = &source->tops;
	context->options = context->slice.options = options;
	OP_TRY(op_collector_reclaim_logs(collector));
	OP_TRY(op_images_new(&context->slice, &context->images));
	OP_TRY(op_kernel_frames_new(&context->slice, context->images, &context->kernel));
	context->outputs =
		(struct op_outputs){ .slice = &context->slice, .images = context->images };
	collector->tracker = op_tracker_new(context);
	adopt_running_processes(collector);
	*result = op_take(&collector);
	return NULL;
}

void op_collector_free(struct op_collector *collector)
{
	if (!collector)
		return;
	struct op_collector_context *context = &collector->context;
	op_memory_trace_free(op_take(&context->slice.memory_trace));
	op_tracker_free(collector->tracker);
	op_outputs_cleanup(&context->outputs);
	op_images_free(context->images);
	op_memory_cache_cleanup(&context->memory);
	op_kernel_frames_free(context->kernel);
	op_strings_cleanup(&context->spent_logs.names);
	op_log_dir_cleanup(&context->log_dir);
	op_slice_release(&context->slice);
	op_converter_cleanup(&collector->converter);
	op_descriptor_cleanup(&collector->reserve);
	op_error_free(collector->outage);
	free(collector);
}

static void start_memory_trace(struct op_collector *collector)
{
	struct op_slice *slice = &collector->context.slice;
	const struct op_collector_options *options = slice->options;
	struct op_memory_trace_options wanted = {
		options->memory_period, options->scope == OP_SCOPE_COMMAND ? options->pid : 0,
		options->cgroup
	};

	slice->memory_trace = op_memory_trace_new(&wanted, slice->dir);
	op_tracker_begin_slice(collector->tracker);
	struct op_error *error = op_memory_trace_start(slice->memory_trace);
	if (error)
		op_memory_trace_free(op_take(&slice->memory_trace));
	op_slice_notice(slice, 0, "memory", error);
}

static void open_slice(struct op_collector *collector, struct op_slice_place place)
{
	const struct op_collector_options *options = collector->context.options;

	op_slice_begin(&collector->context.slice, place);
	op_images_begin_slice(collector->context.images);
	op_jvm_events_begin_slice(&collector->context);
	if (options->memory_period)
		start_memory_trace(collector);
	op_wall_begin_slice(collector->source->wall);
	collector->slice_due = options->slice_length ? place.start.time + options->slice_length : 0;
	collector->next_flush = op_now() + FLUSH_INTERVAL;
}

static void end_outage(struct op_collector *collector)
{
	op_auto(op_error) struct op_error *outage = op_take(&collector->outage);
	struct op_slice *slice = &collector->context.slice;

	if (outage && slice->path)
		op_slice_notice(
			slice, 0, "gap",
			op_error_new(
				"there is a gap of %s before slice %s, in which at least %" PRIu64
				" samples were lost: %s",
				op_format_duration(op_now() - collector->outage_start).text,
				op_basename(slice->path), collector->dropped,
				outage->code ? strerror(outage->code) : outage->message));
	slice->totals.lost_samples += collector->dropped;
	collector->dropped = 0;
}

static struct op_error *begin_slice(struct op_collector *collector)
{
	struct op_collector_context *context = &collector->context;
	const struct op_collector_options *options = context->options;
	// The source has kept what came since the last slice ended.
	bool abuts = options->slice_length && context->round &&
		     context->round == collector->closing_round;
	struct op_slice_place place;

	if (options->slice_length && collector->reserve < 0)
		OP_TRY(op_reserve_take(options->session_dir, &collector->reserve));
	OP_TRY(op_slice_prepare(&context->slice, abuts ? context->horizon : op_now(), &place));
	open_slice(collector, place);
	end_outage(collector);
	if (!abuts)
		collector->cpu_time = collector->source->type->cpu_time(collector->source);
	return NULL;
}

struct op_error *op_collector_begin_slice(struct op_collector *collector)
{
	struct op_error *error = begin_slice(collector);

	if (error && collector->context.options->slice_length && !collector->outage) {
		collector->outage = op_error_new("%s", error->message);
		collector->outage->code = error->code;
		collector->outage_start = op_now();
	}
	return error;
}

struct op_error *op_collector_reclaim_logs(struct op_collector *collector)
{
	op_auto_free char *path =
		op_format("%s/" OP_LOG_DIR, collector->context.options->session_dir);
	struct op_log_dir *fresh = NULL;

	OP_TRY(op_log_dir_open(path, &fresh));
	op_log_dir_cleanup(&collector->context.log_dir);
	collector->context.log_dir = fresh;
	return NULL;
}

static int pause_length(const struct op_collector *collector)
{
	if (collector->context.horizon < collector->context.hurry_until)
		return IN_A_HURRY;
	if (collector->context.horizon < collector->context.reading_until)
		return WHILE_READING;
	return collector->busy ? WHILE_BUSY : WHILE_IDLE;
}

void op_collector_wait(struct op_collector *collector, struct pollfd *fds, size_t count)
{
	op_auto_free struct pollfd *all = op_alloc(count + 1, sizeof(*all));
	bool soon = collector->someone_waits || collector->context.horizon < collector->woken;
	uint64_t now = op_now();
	int pause = pause_length(collector);

	if (collector->context.slice.path && collector->slice_due > now)
		pause = (int)OP_MIN((uint64_t)pause,
				    (collector->slice_due - now) / OP_MILLISECOND + IN_A_HURRY);
	for (size_t i = 0; i < count; i++)
		all[i] = (struct pollfd){ .fd = fds[i].fd, .events = fds[i].events };
	all[count] = (struct pollfd){ .fd = collector->source->wake_fd, .events = POLLIN };
	int ready = poll(all, count + !soon, soon ? SOON : pause);
	if (ready == 1 && all[count].revents) {
		collector->woken = op_now();
		poll(all, count, SOON);
	}
	for (size_t i = 0; i < count; i++)
		fds[i].revents = all[i].revents;
}

static void take_in(struct op_collector *collector)
{
	struct op_source *source = collector->source;
	uint64_t horizon = source->type->fetch(source);
	struct op_trace trace;

	collector->context.round++;
	op_memory_cache_expire(&collector->context.memory);
	collector->busy = false;
	while (source->type->next(source, &trace)) {
		collector->busy = true;
		op_rate_count(&collector->rate, &trace);
		if (trace.type == OP_TRACE_SAMPLE && collector->outage)
			collector->dropped++;
		// A record that comes late belongs to the slice that gets it.
		if (trace.type == OP_TRACE_SAMPLE && collector->context.options->slice_length)
			trace.time = OP_MAX(trace.time, collector->context.slice.start);
		if (trace.type == OP_TRACE_EXIT) {
			collector->exits++;
			op_stack_tops_set(&source->tops, trace.tid, 0);
		}
		op_tracker_handle(collector->tracker, &trace);
	}
	collector->context.horizon = horizon;
	collector->handled = op_tracker_attend(collector->tracker, &collector->someone_waits);
}

static void catch_up(struct op_collector *collector)
{
	uint64_t now = op_now();

	for (take_in(collector); collector->handled < now; take_in(collector))
		op_sleep(OP_MILLISECOND);
}

static struct op_error *flush(struct op_collector *collector, uint64_t until, bool wait_for_names)
{
	struct op_collector_context *context = &collector->context;
	uint64_t now = op_now();

	collector->next_flush = now + FLUSH_INTERVAL;
	op_images_submit(context->images, true);
	op_tracker_flush(collector->tracker);
	op_outputs_flush_shared(&context->outputs);
	op_spent_logs_retry(&context->spent_logs, context->log_dir);
	op_log_quota_enforce(context);
	op_images_sweep(context->images, now,
			op_budget_limit(context->options, OP_RESOURCE_IMAGES));
	op_images_collect(context->images, wait_for_names);
	op_log_dir_stamp(context->log_dir, op_wall_clock() - (op_now() - collector->handled));
	if (!context->slice.path)
		return NULL;

	for (struct op_error *notice;
	     context->slice.memory_trace &&
	     (notice = op_memory_trace_notice(context->slice.memory_trace));)
		op_slice_notice(&context->slice, 0, "memory", notice);
	for (struct op_error *notice; (notice = op_wall_notice(collector->source->wall));)
		op_slice_notice(&context->slice, 0, "wall", notice);
	uint64_t cpu_time = collector->source->type->cpu_time(collector->source);
	context->slice.progress.cpu_time = cpu_time - OP_MIN(cpu_time, collector->cpu_time);
	collector->cpu_time = OP_MAX(cpu_time, collector->cpu_time);
	return op_slice_finish_flush(&context->slice, until);
}

static void convert(struct op_collector *collector)
{
	struct op_slice *slice = &collector->context.slice;

	if (slice->has_new_code)
		op_converter_add(&collector->converter, slice->path);
	slice->has_new_code = false;
}

// Reports can do without the .jo files, so the recording stands even if this fails.
static void attend_converter(struct op_collector *collector)
{
	op_slice_notice(&collector->context.slice, 0, "conversion",
			op_converter_poll(&collector->converter));
}

// Stores all that belongs to the slice.
static struct op_error *last_flush(struct op_collector *collector, uint64_t end,
				   bool wait_for_names)
{
	struct op_slice *slice = &collector->context.slice;

	op_tracker_end_slice(collector->tracker);
	if (slice->memory_trace)
		op_memory_trace_stop(slice->memory_trace);
	return flush(collector, end, wait_for_names);
}

static void close_slice(struct op_collector *collector)
{
	op_memory_trace_free(op_take(&collector->context.slice.memory_trace));
	op_slice_close(&collector->context.slice);
}

// Closes a slice that cannot be written, in the room that the reserve gives back. Takes the error.
static void begin_outage(struct op_collector *collector, struct op_error *cause)
{
	struct op_slice *slice = &collector->context.slice;

	op_descriptor_cleanup(&collector->reserve);
	op_slice_notice(slice, 0, "gap",
			op_error_new("recording broke off at the end of slice %s: %s",
				     op_basename(slice->path),
				     cause->code ? strerror(cause->code) : cause->message));
	op_error_free(last_flush(collector, collector->context.horizon, true));
	close_slice(collector);
	collector->outage = cause;
	collector->outage_start = collector->context.horizon;
}

// Every record up to the horizon is in the old slice, and every later one will be in the new.
// Names and .jo files follow in the background.
static struct op_error *next_slice(struct op_collector *collector)
{
	uint64_t boundary = collector->context.horizon + 1;
	uint64_t due = collector->slice_due;
	struct op_slice_place place;

	OP_TRY(op_reserve_check_room(collector->context.slice.path));
	OP_TRY(last_flush(collector, boundary, false));
	OP_TRY(op_slice_prepare(&collector->context.slice, boundary, &place));
	convert(collector);
	close_slice(collector);
	open_slice(collector, place);
	// Small delays do not add up.
	if (boundary >= due && boundary - due < BOUNDARY_PATIENCE)
		collector->slice_due -= boundary - due;
	return NULL;
}

static bool slice_is_over(struct op_collector *collector)
{
	const struct op_collector_context *context = &collector->context;
	const struct op_slice *slice = &context->slice;

	if (!collector->slice_due || !slice->path || context->horizon < slice->start)
		return false;
	if (slice->space.used + slice->space.awaited >= context->options->slice_size)
		collector->slice_due = OP_MIN(collector->slice_due, context->horizon);
	if (op_slice_clock_stepped(slice))
		return true;
	return context->horizon >=
	       collector->slice_due +
		       (collector->handled < context->horizon ? BOUNDARY_PATIENCE : 0);
}

static struct op_error *flush_and_check_room(struct op_collector *collector)
{
	const char *path = collector->context.slice.path;

	OP_TRY(flush(collector, collector->context.horizon, false));
	return path && collector->slice_due ? op_reserve_check_room(path) : NULL;
}

void op_collector_step(struct op_collector *collector)
{
	struct op_error *failure = NULL;

	take_in(collector);
	uint64_t now = op_now();
	if (collector->context.options->adapts_rate)
		op_rate_adapt(&collector->rate, collector->source, &collector->context.slice, now,
			      op_clock_read(CLOCK_THREAD_CPUTIME_ID));
	if (slice_is_over(collector)) {
		if (op_wall_end_slice(collector->source->wall))
			catch_up(collector);
		failure = next_slice(collector);
	} else if (now >= collector->next_flush) {
		failure = flush_and_check_room(collector);
	} else if (now >= collector->next_naming) {
		collector->next_naming = now + NAMING_INTERVAL;
		op_images_submit(collector->context.images, false);
	}
	if (failure && collector->context.options->slice_length)
		begin_outage(collector, failure);
	else
		op_error_free(failure); // the slice has told the user
	attend_converter(collector);
}

struct op_error *op_collector_dump(struct op_collector *collector)
{
	struct op_slice *slice = &collector->context.slice;

	catch_up(collector);
	if (slice->memory_trace)
		op_memory_trace_sync(slice->memory_trace);
	struct op_error *failure = flush_and_check_room(collector);
	if (failure && !collector->slice_due)
		return failure;
	if (failure)
		begin_outage(collector, failure);
	if (collector->outage)
		return op_error_new("nothing is being recorded: %s", collector->outage->message);
	convert(collector);
	for (attend_converter(collector); op_converter_is_busy(&collector->converter) ||
					  op_images_are_being_named(collector->context.images);
	     attend_converter(collector)) {
		op_sleep(SOON * OP_MILLISECOND);
		take_in(collector);
	}
	// The naming thread's warnings are part of what a report should see.
	op_images_collect(collector->context.images, false);
	op_slice_write(slice, OP_INFO_FILE, OP_FILE_INFO, &slice->info);
	return NULL;
}

struct op_error *op_collector_end_slice(struct op_collector *collector)
{
	struct op_slice *slice = &collector->context.slice;

	if (!slice->path) {
		end_outage(collector);
		return NULL;
	}
	op_wall_end_slice(collector->source->wall);
	catch_up(collector);
	op_descriptor_cleanup(&collector->reserve);
	op_slice_notice(slice, 0, "short-lives",
			op_check_short_lives(slice->options, collector->source, collector->exits));
	struct op_error *error = last_flush(collector, collector->context.horizon, true);
	if (!error)
		convert(collector);
	// The session may be about to move.
	for (attend_converter(collector); op_converter_is_busy(&collector->converter);
	     attend_converter(collector))
		op_sleep(OP_MILLISECOND);
	close_slice(collector);
	collector->closing_round = collector->context.round;
	return error;
}

const char *op_collector_slice(const struct op_collector *collector, struct op_slice_space *space)
{
	const struct op_slice *slice = &collector->context.slice;

	*space = slice->path ? slice->space : (struct op_slice_space){ 0 };
	return slice->path;
}

uint32_t op_collector_slowdown(const struct op_collector *collector)
{
	return 1U << collector->rate.halvings;
}

struct op_progress op_collector_totals(const struct op_collector *collector)
{
	return collector->context.slice.totals;
}
