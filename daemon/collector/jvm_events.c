#include "daemon/collector/jvm_events.h"

#include "libop/base/clock.h"
#include "libop/base/text.h"
#include "libop/image/demangle.h"
#include "libop/image/java.h"

// Clear of the kernel's events, and of the one for wall time.
enum { FIRST_EVENT_ID = OP_EVENT_LIMIT + 2, NAME_LIMIT = 1024 };
// In a continuous recording, a sample that is read this late still goes into the open slice.
#define LATEST_ARRIVAL (2 * OP_SECOND)

static const struct {
	const char *description;
	enum op_unit unit;
	const char *option; // of the agent
} kinds[] = {
	[OP_SAMPLING_ALLOC] = { "Bytes allocated on the Java heap", OP_UNIT_BYTES, "alloc" },
	[OP_SAMPLING_LIVE] = { "Bytes of Java objects still reachable at the end", OP_UNIT_BYTES,
			       "live" },
	[OP_SAMPLING_LOCK] = { "Time spent waiting for Java locks", OP_UNIT_NANOSECONDS, "lock" },
};

// Unasked, as in the daemon, one slice may get both kinds of allocation, which must not add up.
static const char *event_name(const struct op_collector_options *options,
			      enum op_sampling_kind kind)
{
	if (kind == OP_SAMPLING_LOCK)
		return "lock";
	if (options->sampling.intervals[OP_SAMPLING_LIVE])
		return kind == OP_SAMPLING_LIVE ? "alloc" : "alloc-all";
	return kind == OP_SAMPLING_LIVE ? "alloc-live" : "alloc";
}

static void describe_event(struct op_collector_context *context, enum op_sampling_kind kind,
			   uint64_t interval)
{
	if (context->jvm_event_slices[kind] == context->slice.serial)
		return;
	context->jvm_event_slices[kind] = context->slice.serial;
	op_event_info_put(
		&context->slice.info,
		&(struct op_event_info){ .id = FIRST_EVENT_ID + kind,
					 .name = event_name(context->options, kind),
					 .description = kinds[kind].description,
					 .unit = kinds[kind].unit,
					 .flags = OP_EVENT_USER | OP_EVENT_STACKS |
						  (kind == OP_SAMPLING_LIVE ? OP_EVENT_LIVE : 0),
					 .period = interval });
}

void op_jvm_events_begin_slice(struct op_collector_context *context)
{
	for (int kind = 0; kind < OP_SAMPLING_KINDS; kind++)
		if (context->options->sampling.intervals[kind])
			describe_event(context, kind, context->options->sampling.intervals[kind]);
}

// As reports spell the classes of methods.
static void spell_class(struct op_buffer *out, const char *signature)
{
	op_auto_free char *bounded = op_strndup(signature, NAME_LIMIT);
	op_auto_free char *stable = op_java_normalize(bounded);

	if (op_java_demangle_type(stable, out))
		return;
	op_buffer_clear(out);
	op_buffer_text(out, stable);
}

static void read_stack(const struct op_log_record *record, struct op_method_copier methods,
		       size_t limit, struct op_frame *frames, struct op_sample *sample)
{
	struct op_cursor pairs = op_cursor_over(record->data.data, record->data.size);

	sample->end = record->reason < OP_END_DAMAGED ? record->reason : OP_END_UNCHECKED;
	while (pairs.left && sample->depth < limit) {
		uint32_t method = methods.copy(methods.context, op_cursor_varint(&pairs));
		uint32_t position = op_cursor_varint32(&pairs);

		frames[sample->depth++] =
			method ? (struct op_frame){ OP_FRAME_METHOD, method, position } :
				 (struct op_frame){ OP_FRAME_MARKER, OP_MARKER_INTERPRETED, 0 };
	}
	if (pairs.left)
		sample->end = OP_END_TOO_DEEP;
	if (!sample->depth)
		frames[sample->depth++] =
			(struct op_frame){ OP_FRAME_MARKER, OP_MARKER_NO_STACK, 0 };
	sample->frames = frames;
}

static void store_sample(struct op_collector_context *context, struct op_process *process,
			 const struct op_log_record *record, struct op_method_copier methods)
{
	struct op_frame frames[OP_SAMPLING_DEPTH_LIMIT];
	op_auto(op_buffer) struct op_buffer class = { 0 };
	op_auto_free char *name = op_strndup(record->thread_name, NAME_LIMIT);
	struct op_thread *thread = op_process_inner_thread(process, record->task);
	uint64_t time = record->time - OP_MIN(record->age, record->time);

	spell_class(&class, record->text);
	struct op_sample sample = {
		.event = FIRST_EVENT_ID + record->kind,
		.thread = { .tid = process->nested ? 0 : record->task, .name = name },
		.cpu = OP_NO_CPU,
		.time = OP_MAX(time, context->slice.start),
		.weight = record->amount,
		.count = 1,
		.labels = &(struct op_label){ "class", op_buffer_as_text(&class) },
		.label_count = 1,
	};
	// An old object's thread may be gone, and its tid another's.
	if (thread && (!record->age || thread->start <= time))
		sample.thread = op_process_describe_thread(process, thread);
	read_stack(record, methods,
		   OP_MIN(context->options->depth_limit ?: UINT32_MAX, OP_LENGTH(frames)), frames,
		   &sample);
	describe_event(context, record->kind, process->sampling.intervals[record->kind]);
	op_output_add(&context->outputs, process, &sample);
}

static void note_sampling(struct op_collector_context *context, struct op_process *process,
			  const struct op_log_record *record)
{
	uint32_t tgid = process->id.tgid;

	process->sampling.intervals[record->kind] = record->amount;
	if (record->reason == OP_LOG_SAMPLING_ON)
		return;
	op_slice_notice(
		&context->slice, tgid, "jvm-events",
		record->kind == OP_SAMPLING_LOCK ?
			op_error_new("process %u is a JVM that does not report every kind of lock, "
				     "so some waits are missing; 'operf --wall' shows them all",
				     tgid) :
			op_error_new(
				"process %u is a JVM that cannot sample allocations; run it on "
				"JDK 11 or later, with no other agent that samples them",
				tgid));
}

// The log of a JVM that was running already reaches back before the recording.
static bool is_in_recording(const struct op_collector_context *context, uint64_t time)
{
	const struct op_collector_options *options = context->options;

	return context->slice.path &&
	       (options->scope == OP_SCOPE_COMMAND ||
		time + (options->slice_length ? LATEST_ARRIVAL : 0) >= context->slice.start);
}

void op_jvm_events_handle(struct op_collector_context *context, struct op_process *process,
			  const struct op_log_record *record, struct op_method_copier methods)
{
	if (record->kind >= OP_SAMPLING_KINDS ||
	    !op_process_is_wanted(process, context->options->only_images))
		return;
	if (record->type == OP_RECORD_SAMPLING)
		return note_sampling(context, process, record);
	if (!is_in_recording(context, record->time))
		return;
	if (record->type == OP_RECORD_SAMPLE)
		return store_sample(context, process, record, methods);
	context->slice.progress.lost_samples += OP_MIN(record->amount, UINT32_MAX);
	op_slice_notice(&context->slice, process->id.tgid, "jvm-events",
			op_error_new("the agent in process %u dropped samples, so its totals of "
				     "allocations or locks are too low; give a longer interval, "
				     "and suspend no threads",
				     process->id.tgid));
}

bool op_jvm_events_are_expected(const struct op_collector_context *context,
				const struct op_process *process)
{
	for (int kind = 0; kind < OP_SAMPLING_KINDS; kind++)
		if (context->options->sampling.intervals[kind] || process->sampling.intervals[kind])
			return true;
	return false;
}

// A child that a JVM has forked has its mappings, but only one thread.
static bool is_jvm(const struct op_process *process)
{
	if (!process->had_threads)
		return false;
	op_ranges_each(range, &process->mappings)
		if (op_has_suffix(op_mapped_of(range)->image->info.path, "/libjvm.so"))
			return true;
	return false;
}

void op_jvm_events_check(struct op_collector_context *context, const struct op_process *process)
{
	for (int kind = 0; kind < OP_SAMPLING_KINDS && context->slice.path; kind++)
		if (context->options->sampling.intervals[kind] &&
		    !process->sampling.intervals[kind] && is_jvm(process))
			op_slice_notice(
				&context->slice, process->id.tgid, "jvm-events",
				op_error_new(
					"process %u is a JVM with no agent that samples '%s'; "
					"start it under operf or with -agentpath:libjprof.so=%s, "
					"or if it has no agent use -p with --attach-agent",
					process->id.tgid, event_name(context->options, kind),
					kinds[kind].option));
}
