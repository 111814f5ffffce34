#include "daemon/collector/slice.h"

#include <errno.h>

#include "libop/base/clock.h"
#include "libop/base/file.h"
#include "libop/event/machine.h"
#include "libop/session/layout.h"
#include "libop/session/machine_properties.h"

enum { NOTICE_LIMIT = 100, MEASURING_SHARE = 1000, LEAST_MEASUREMENTS = 16 };
#define CLOCK_STEP (20 * OP_MILLISECOND)

static void put_clock_anchor(struct op_slice *slice, struct op_clock_anchor anchor)
{
	slice->wall_clock_offset = anchor.wall_time - anchor.time;
	op_clock_anchor_put(&slice->info, &anchor);
}

static void put_description(struct op_slice *slice)
{
	static const char *const scopes[] = { [OP_SCOPE_COMMAND] = "command",
					      [OP_SCOPE_PROCESS] = "process",
					      [OP_SCOPE_SYSTEM] = "system" };
	const struct op_collector_options *options = slice->options;

	op_property_put(&slice->info, OP_PROPERTY_PRODUCER, options->producer);
	op_property_put(&slice->info, OP_PROPERTY_COMMAND, options->command);
	op_property_put(&slice->info, OP_PROPERTY_SEPARATE, options->separate);
	op_property_put(&slice->info, OP_PROPERTY_SCOPE, scopes[options->scope]);
	op_machine_properties_put(&slice->info);
	op_vector_each(event, options->events)
		op_event_info_put(&slice->info, &event->info);
	for (size_t i = 0; options->notices && i < options->notices->count; i++)
		op_notice_put(&slice->info,
			      &(struct op_notice){ .time = op_now(),
						   .topic = "setup",
						   .text = options->notices->items[i] });
}

// Being preempted between the two clocks must not look like a step.
static struct op_clock_anchor read_clocks(const struct op_slice *slice)
{
	uint64_t (*wall_clock)(void) = slice->options->wall_clock ?: op_wall_clock;
	struct op_clock_anchor now;

	do {
		now.time = op_now();
		now.wall_time = wall_clock();
	} while (op_now() - now.time > CLOCK_STEP / 4);
	return now;
}

static bool has_stepped(const struct op_slice *slice, struct op_clock_anchor now)
{
	return now.wall_time - now.time - slice->wall_clock_offset + CLOCK_STEP > 2 * CLOCK_STEP;
}

bool op_slice_clock_stepped(const struct op_slice *slice)
{
	return has_stepped(slice, read_clocks(slice));
}

// The clock may have been set back since an earlier recorder wrote to the session.
static uint64_t end_of_session(const char *session)
{
	op_auto(op_strings) op_strings slices = { 0 };
	struct stat status;

	op_error_free(op_session_slices(session, &slices));
	if (!slices.count)
		return 0;
	op_auto_free char *info = op_format("%s/" OP_INFO_FILE, op_vector_last(&slices));
	uint64_t written = stat(info, &status) ? 0 : op_from_timespec(status.st_mtim);
	return OP_MAX(written, op_slice_times(op_vector_last(&slices)).order + OP_MICROSECOND);
}

struct op_error *op_slice_prepare(struct op_slice *slice, uint64_t start,
				  struct op_slice_place *place)
{
	const struct op_collector_options *options = slice->options;
	op_auto_free char *session = op_session_path(options->session_dir, options->session);
	struct op_clock_anchor now = read_clocks(slice);
	// While the offset stands, slices abut on both clocks.
	uint64_t offset = slice->serial && !has_stepped(slice, now) ? slice->wall_clock_offset :
								      now.wall_time - now.time;
	struct op_slice_times times = { start + offset, start + offset };

	if (options->slice_length)
		times.order =
			OP_MAX(times.order, slice->serial ? slice->order : end_of_session(session));
	op_auto_free char *name = op_slice_name_at(times);
	op_auto_free char *path = op_format("%s/%s", session, name);

	if (!slice->path)
		OP_TRY(op_make_directories(session, options->session_mode));
	if (mkdir(path, options->session_mode))
		return op_error_sys(errno, "cannot create %s", path);
	OP_TRY(op_open_directory(AT_FDCWD, path, &place->dir));
	place->path = op_take(&path);
	place->start = (struct op_clock_anchor){ start, times.start };
	return NULL;
}

void op_slice_begin(struct op_slice *slice, struct op_slice_place place)
{
	slice->path = place.path;
	slice->dir = place.dir;
	slice->start = place.start.time;
	slice->order = op_slice_times(place.path).order + OP_MICROSECOND;
	slice->space = (struct op_slice_space){ 0 };
	slice->unmeasured = slice->next_measurement = 0;
	slice->serial++;
	slice->progress = (struct op_progress){ 0 };
	put_clock_anchor(slice, place.start);
	put_description(slice);
	op_slice_write(slice, OP_INFO_FILE, OP_FILE_INFO, &slice->info);
}

void op_slice_close(struct op_slice *slice)
{
	if (slice->path)
		close(slice->dir);
	if (slice->path && slice->options->slice_closed)
		slice->options->slice_closed(slice->options->listener, slice->path);
	free(op_take(&slice->path));
	op_buffer_clear(&slice->info);
	op_map_cleanup(&slice->notices_given);
	slice->has_new_code = false;
}

void op_slice_release(struct op_slice *slice)
{
	op_slice_close(slice);
	op_buffer_cleanup(&slice->info);
	op_chunk_writer_cleanup(&slice->writer);
	op_error_free(op_take(&slice->failure));
}

bool op_slice_write(struct op_slice *slice, const char *name, enum op_file_kind kind,
		    struct op_buffer *records)
{
	slice->unmeasured += records->size;
	struct op_error *error =
		op_chunk_writer_append(&slice->writer, slice->dir, name, kind, records);

	if (!error)
		return true;
	if (slice->failure)
		op_error_free(error);
	else
		slice->failure = op_error_context(error, "in %s", slice->path);
	return false;
}

static void tell(const struct op_slice *slice, const char *text)
{
	if (slice->options->notify)
		slice->options->notify(text);
}

// A slice of very many files is measured less often, unless it is growing fast.
static void measure(struct op_slice *slice)
{
	uint64_t cpu_time = op_clock_read(CLOCK_THREAD_CPUTIME_ID);

	if (op_now() < slice->next_measurement &&
	    slice->unmeasured < slice->options->slice_size / LEAST_MEASUREMENTS)
		return;
	slice->space = op_slice_space(slice->path);
	slice->unmeasured = 0;
	cpu_time = op_clock_read(CLOCK_THREAD_CPUTIME_ID) - cpu_time;
	slice->next_measurement = op_now() + cpu_time * MEASURING_SHARE;
}

struct op_error *op_slice_finish_flush(struct op_slice *slice, uint64_t time)
{
	struct op_clock_anchor now = read_clocks(slice);
	struct op_progress *progress = &slice->progress;

	if (slice->options->slice_length)
		measure(slice);
	else if (has_stepped(slice, now))
		put_clock_anchor(slice, now);
	time = OP_MAX(time, slice->start);
	slice->order = OP_MAX(slice->order, time + slice->wall_clock_offset);
	progress->time = time;
	op_progress_put(&slice->info, progress);
	op_slice_write(slice, OP_INFO_FILE, OP_FILE_INFO, &slice->info);
	slice->totals.time = time;
	slice->totals.cpu_time += progress->cpu_time;
	slice->totals.samples += progress->samples;
	slice->totals.lost_samples += progress->lost_samples;
	slice->totals.lost_records += progress->lost_records;
	slice->totals.throttles += progress->throttles;
	*progress = (struct op_progress){ 0 };

	struct op_error *failure = op_take(&slice->failure);
	if (failure && (failure->code == ENOSPC || failure->code == EDQUOT))
		failure = op_error_remedy(failure, "samples are lost until there is room again");
	else if (failure && failure->code == ENOENT)
		failure = op_error_remedy(failure,
					  "the session was deleted, and its samples with it");
	if (failure && !slice->failing)
		tell(slice, failure->message);
	slice->failing = failure;
	return failure;
}

void op_slice_notice(struct op_slice *slice, uint32_t tgid, const char *topic,
		     struct op_error *error)
{
	op_auto(op_error) struct op_error *notice = error;

	if (!notice)
		return;
	// Each topic has its own count, so that a flood of one cannot hide the others.
	uint64_t topic_key = ~op_hash(topic, strlen(topic));
	uint64_t given = op_map_get(&slice->notices_given, topic_key);
	uint64_t key = op_hash(notice->message, strlen(notice->message));
	if (given > NOTICE_LIMIT || op_map_get(&slice->notices_given, key))
		return;
	op_map_put(&slice->notices_given, topic_key, given + 1);
	if (given == NOTICE_LIMIT) {
		op_error_free(notice);
		notice = op_error_new("notices of the kind '%s' are left out after the first %d",
				      topic, NOTICE_LIMIT);
	}
	op_map_put(&slice->notices_given, key, 1);
	op_notice_put(&slice->info, &(struct op_notice){ op_now(), tgid, topic, notice->message });
	tell(slice, notice->message);
}

void op_slice_trace(const struct op_slice *slice, const char *topic, const char *format, ...)
{
	va_list args;

	if (!slice->options->trace)
		return;
	va_start(args, format);
	op_auto_free char *text = op_vformat(format, args);
	va_end(args);
	slice->options->trace(topic, text);
}
