#include "daemon/collector/collector.h"

#include <inttypes.h>

#include "daemon/collector/converter.h"
#include "daemon/collector/tracker.h"
#include "daemon/memory/trace.h"
#include "libop/base/clock.h"
#include "libop/session/layout.h"

#define FLUSH_INTERVAL OP_SECOND
#define NAMING_INTERVAL (200 * OP_MILLISECOND)

enum { LARGEST_STACK_COPY = 65528 }; // the kernel's limit

enum { MANY_EXITS = 100 };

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
	op_auto_free char *log_dir = op_format("%s/" OP_LOG_DIR, options->session_dir);
	struct op_collector_context *context = &collector->context;

	collector->source = source;
	context->stack_tops = &source->tops;
	context->options = context->slice.options = options;
	OP_TRY(op_log_dir_open(log_dir, &context->log_dir));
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
	op_log_dir_cleanup(&context->log_dir);
	op_slice_release(&context->slice);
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

struct op_error *op_collector_begin_slice(struct op_collector *collector)
{
	OP_TRY(op_slice_create(&collector->context.slice));
	op_images_begin_slice(collector->context.images);
	if (collector->context.options->memory_period)
		start_memory_trace(collector);
	collector->cpu_time = collector->source->type->cpu_time(collector->source);
	collector->next_flush = op_now() + FLUSH_INTERVAL;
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

	for (size_t i = 0; i < count; i++)
		all[i] = (struct pollfd){ .fd = fds[i].fd, .events = fds[i].events };
	all[count] = (struct pollfd){ .fd = collector->source->wake_fd, .events = POLLIN };
	int ready = poll(all, count + !soon, soon ? SOON : pause_length(collector));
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
		if (trace.type == OP_TRACE_EXIT) {
			collector->exits++;
			op_stack_tops_set(&source->tops, trace.tid, 0);
		}
		op_tracker_handle(collector->tracker, &trace);
	}
	collector->context.horizon = horizon;
	collector->handled = op_tracker_attend(collector->tracker, &collector->someone_waits);
}

static struct op_error *flush(struct op_collector *collector, bool wait_for_names)
{
	struct op_collector_context *context = &collector->context;
	uint64_t now = op_now();

	collector->next_flush = now + FLUSH_INTERVAL;
	op_images_submit(context->images, true);
	op_tracker_flush(collector->tracker);
	op_outputs_flush_shared(&context->outputs);
	op_images_sweep(context->images, now);
	op_images_collect(context->images, wait_for_names);
	op_log_dir_stamp(context->log_dir, op_wall_clock() - (op_now() - collector->handled));
	if (!context->slice.path)
		return NULL;

	for (struct op_error *notice;
	     context->slice.memory_trace &&
	     (notice = op_memory_trace_notice(context->slice.memory_trace));)
		op_slice_notice(&context->slice, 0, "memory", notice);
	uint64_t cpu_time = collector->source->type->cpu_time(collector->source);
	context->slice.progress.cpu_time = cpu_time - OP_MIN(cpu_time, collector->cpu_time);
	collector->cpu_time = OP_MAX(cpu_time, collector->cpu_time);
	return op_slice_finish_flush(&context->slice, now);
}

void op_collector_step(struct op_collector *collector)
{
	take_in(collector);
	uint64_t now = op_now();
	if (now >= collector->next_flush) {
		op_error_free(flush(collector, false)); // the slice has told the user
	} else if (now >= collector->next_naming) {
		collector->next_naming = now + NAMING_INTERVAL;
		op_images_submit(collector->context.images, false);
	}
}

// An event that follows threads starts a whole period anew in each, so every exit leaves half a
// period unsampled on average, and a thread that is shorter than a period is never seen.
static struct op_error *check_short_lives(const struct op_collector *collector)
{
	const struct op_collector_options *options = collector->context.options;
	const struct op_event_info *event = &options->events->items[0].info;

	if (options->scope == OP_SCOPE_SYSTEM || event->unit != OP_UNIT_NANOSECONDS ||
	    collector->exits < MANY_EXITS)
		return NULL;
	uint64_t unsampled = collector->exits * event->period / 2;
	if (unsampled < collector->source->type->cpu_time(collector->source) / 10)
		return NULL;
	return op_error_new("%" PRIu64 " threads and processes ended, many too soon to be sampled "
			    "fairly; raise --frequency, or record with --system-wide",
			    collector->exits);
}

static struct op_error *dump(struct op_collector *collector, bool last)
{
	struct op_slice *slice = &collector->context.slice;
	uint64_t now = op_now();

	for (take_in(collector); collector->handled < now; take_in(collector))
		op_sleep(OP_MILLISECOND);
	if (last) {
		op_tracker_end_slice(collector->tracker);
		op_slice_notice(slice, 0, "short-lives", check_short_lives(collector));
	}
	if (slice->memory_trace)
		(last ? op_memory_trace_stop : op_memory_trace_sync)(slice->memory_trace);
	OP_TRY(flush(collector, true));
	if (!slice->has_new_code)
		return NULL;
	// Reports can do without the .jo files, so the recording stands even if this fails.
	slice->has_new_code = false;
	op_slice_notice(slice, 0, "conversion", op_convert_slice(slice->path));
	return NULL;
}

struct op_error *op_collector_dump(struct op_collector *collector)
{
	return dump(collector, false);
}

struct op_error *op_collector_end_slice(struct op_collector *collector)
{
	if (!collector->context.slice.path)
		return NULL;
	struct op_error *error = dump(collector, true);
	op_memory_trace_free(op_take(&collector->context.slice.memory_trace));
	op_slice_close(&collector->context.slice);
	return error;
}

struct op_progress op_collector_totals(const struct op_collector *collector)
{
	return collector->context.slice.totals;
}
