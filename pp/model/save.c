#include "pp/model/save.h"

#include <errno.h>
#include <inttypes.h>

#include "libop/base/activity.h"
#include "libop/base/clock.h"
#include "libop/base/intern.h"
#include "libop/base/text.h"
#include "libop/session/layout.h"
#include "libop/session/staging.h"
#include "pp/model/save_names.h"
#include "pp/model/traced_save.h"

// The stored time of the earliest sample, since 0 means unknown.
#define FIRST_TIME OP_MICROSECOND

struct row {
	uint32_t process;
	bool is_call;
	const struct op_profile_sample *sample;
};

struct saver {
	const struct op_profile *profile;
	struct op_slice_writer writer;
	struct op_frame *frames; // by location
	struct op_frame *stack;
	struct op_intern process_ids;
	uint64_t earliest; // of the samples' times, or 0
	OP_VECTOR(struct row) rows;
};

static void saver_cleanup(struct saver *saver)
{
	op_slice_writer_cleanup(&saver->writer);
	free(saver->frames);
	free(saver->stack);
	op_intern_cleanup(&saver->process_ids);
	op_vector_cleanup(&saver->rows);
}

static void put_facts(struct saver *saver)
{
	const struct op_profile *profile = saver->profile;
	const struct op_recording *recording = &profile->recording;
	op_auto_free char *denominator = op_format("%" PRIu64, profile->denominator);
	struct op_buffer *out = &saver->writer.info;

	op_vector_each(property, &recording->properties)
		if (*property->value && !op_equal(property->key, OP_PROPERTY_PRODUCER))
			op_property_put(out, property->key, property->value);
	op_property_put(out, OP_PROPERTY_DENOMINATOR, denominator);
	if (recording->magnification >= 1e-18 && recording->magnification != 1) {
		// With no decimal point, which depends on the locale.
		op_auto_free char *text = op_format("%.0fe-18", recording->magnification * 1e18);

		op_property_put(out, OP_PROPERTY_MAGNIFICATION, text);
	}
	if (saver->earliest)
		op_clock_anchor_put(out, &(struct op_clock_anchor){ FIRST_TIME, saver->earliest });
	op_each_id(id, &profile->events)
		op_event_info_put(out, &profile->events.items[id].info);
	op_vector_each(notice, &recording->notices)
		op_notice_put(out, notice);
	if (recording->measured)
		op_progress_put(out,
				&(struct op_progress){ .time = recording->elapsed,
						       .cpu_time = recording->cpu_time,
						       .samples = op_profile_sample_count(profile),
						       .lost_samples = recording->lost_samples,
						       .lost_records = recording->lost_records,
						       .throttles = recording->throttles });
}

static int by_process_and_time(const void *left, const void *right)
{
	const struct row *a = left, *b = right;

	if (a->process != b->process)
		return OP_COMPARE(a->process, b->process);
	return OP_COMPARE(a->sample->time, b->sample->time) ?: OP_COMPARE(a->sample, b->sample);
}

static void gather(struct saver *saver, const op_profile_samples *samples, bool is_call)
{
	op_vector_each(sample, samples) {
		if (op_sample_is_traced(saver->profile, sample))
			continue;
		op_vector_push(
			&saver->rows,
			(struct row){ op_sample_process(saver->profile, sample), is_call, sample });
		if (sample->time && (!saver->earliest || sample->time < saver->earliest))
			saver->earliest = sample->time;
	}
}

static void begin_process(struct saver *saver, uint32_t process)
{
	struct op_process_info info = saver->profile->processes.items[process].info;

	// Processes of different machines may have had one id.
	while (op_intern_find(&saver->process_ids, &info.id, sizeof(info.id)))
		info.id.start++;
	op_intern_add(&saver->process_ids, &info.id, sizeof(info.id));
	op_slice_writer_begin_process(&saver->writer, &info);
}

static struct op_error *put_row(struct saver *saver, const struct row *row)
{
	const struct op_profile *profile = saver->profile;
	const struct op_profile_sample *from = row->sample;
	const struct op_profile_context *context = &profile->contexts.items[from->context];
	struct op_label labels[OP_LABEL_LIMIT];
	struct op_sample sample = {
		.event = context->event,
		.thread = profile->threads.items[context->thread].info,
		.cpu = context->cpu,
		.time = from->time ? from->time - saver->earliest + FIRST_TIME : 0,
		.weight = from->weight,
		.count = from->count,
		.end = context->end == OP_END_DAMAGED ? OP_END_BAD_FRAME : context->end,
		.labels = labels,
		.frames = saver->stack
	};
	uint32_t node = from->node;

	for (uint32_t id = context->labels; id; id = profile->labels.items[id].next) {
		if (sample.label_count == OP_LABEL_LIMIT)
			return op_error_new(
				"a sample has more than %d labels, which a session cannot hold",
				OP_LABEL_LIMIT);
		labels[sample.label_count++] = profile->labels.items[id].label;
	}
	for (; node && sample.depth < OP_STACK_DEPTH_LIMIT;
	     node = profile->nodes.items[node].parent)
		saver->stack[sample.depth++] = saver->frames[profile->nodes.items[node].location];
	if (node)
		sample.end = OP_END_TOO_DEEP;
	if (row->is_call)
		op_slice_writer_add_arc(&saver->writer, &sample);
	else
		op_slice_writer_add_sample(&saver->writer, &sample);
	return NULL;
}

static struct op_error *write_session(const struct op_profile *profile, const char *path,
				      const char *producer)
{
	op_auto(saver) struct saver saver = { .profile = profile };

	gather(&saver, &profile->samples, false);
	gather(&saver, &profile->calls, true);
	op_vector_sort(&saver.rows, by_process_and_time);
	OP_TRY(op_slice_writer_open(&saver.writer, path, profile->recording.start ?: saver.earliest,
				    producer));
	put_facts(&saver);
	saver.frames = op_save_names(profile, &saver.writer);
	op_save_traced(profile, saver.frames, &saver.writer);
	saver.stack = op_alloc(OP_STACK_DEPTH_LIMIT, sizeof(*saver.stack));
	op_auto(op_activity) struct op_activity writing = { .total = saver.rows.count };
	op_activity_begin(&writing);
	op_vector_each(row, &saver.rows) {
		if (row == saver.rows.items || row[-1].process != row->process)
			begin_process(&saver, row->process);
		OP_TRY(put_row(&saver, row));
		op_activity_reach(&writing, row - saver.rows.items);
	}
	return op_slice_writer_finish(&saver.writer);
}

static struct op_error *advise(struct op_error *error)
{
	return error && error->code == EEXIST ? op_error_remedy(error, "give a new directory") :
						error;
}

struct op_error *op_profile_check_destination(const char *directory)
{
	op_auto_free char *target = op_session_dir(directory, NULL);

	return advise(op_staging_check(target));
}

struct op_error *op_profile_save(const struct op_profile *profile, const char *directory,
				 const char *producer)
{
	op_auto(op_staging) struct op_staging staging = { 0 };
	op_auto_free char *target = op_session_dir(directory, NULL);

	OP_TRY(advise(op_staging_begin(&staging, target)));
	op_auto_free char *session = op_session_path(staging.path, OP_CURRENT_SESSION);
	op_auto(op_activity) struct op_activity writing = { .what = "writing the session" };
	op_activity_begin(&writing);
	OP_TRY(write_session(profile, session, producer));
	return advise(op_staging_commit(&staging));
}
