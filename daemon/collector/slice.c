#include "daemon/collector/slice.h"

#include <errno.h>

#include "libop/base/clock.h"
#include "libop/base/file.h"
#include "libop/event/machine.h"
#include "libop/session/layout.h"

enum { NOTICE_LIMIT = 100 };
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

struct op_error *op_slice_create(struct op_slice *slice)
{
	struct op_clock_anchor start = { op_now(), op_wall_clock() };
	op_auto_free char *session =
		op_session_path(slice->options->session_dir, slice->options->session);
	op_auto_free char *name = op_slice_name(start.wall_time);
	op_auto_free char *path = op_format("%s/%s", session, name);

	OP_TRY(op_make_directories(session, slice->options->session_mode));
	OP_TRY(op_make_directories(path, slice->options->session_mode));
	OP_TRY(op_open_directory(AT_FDCWD, path, &slice->dir));
	slice->path = op_take(&path);
	slice->serial++;
	slice->progress = (struct op_progress){ 0 };
	put_clock_anchor(slice, start);
	put_description(slice);
	op_slice_write(slice, OP_INFO_FILE, OP_FILE_INFO, &slice->info);
	return NULL;
}

void op_slice_close(struct op_slice *slice)
{
	if (slice->path)
		close(slice->dir);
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

struct op_error *op_slice_finish_flush(struct op_slice *slice, uint64_t time)
{
	struct op_clock_anchor now = { op_now(), op_wall_clock() };
	struct op_progress *progress = &slice->progress;

	if (now.wall_time - now.time - slice->wall_clock_offset + CLOCK_STEP > 2 * CLOCK_STEP)
		put_clock_anchor(slice, now);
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
		failure = op_error_remedy(failure, "the session was deleted, so samples are lost "
						   "until 'opcontrol --reset' or a new operf");
	if (failure && !slice->failing)
		tell(slice, failure->message);
	slice->failing = failure;
	return failure;
}

void op_slice_notice(struct op_slice *slice, uint32_t tgid, const char *topic,
		     struct op_error *error)
{
	op_auto(op_error) struct op_error *notice = error;

	if (!notice || slice->notices_given.count >= NOTICE_LIMIT)
		return;
	uint64_t key = op_hash(notice->message, strlen(notice->message));
	if (op_map_get(&slice->notices_given, key))
		return;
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
