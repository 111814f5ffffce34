#include "pp/model/slice_choice.h"

#include <errno.h>

#include "libop/base/chunk_reader.h"
#include "libop/base/clock.h"
#include "libop/base/file.h"
#include "libop/session/layout.h"

// Slices overlap after the clock is set back, or when they come from several machines. So the
// search for those that began before a range goes back by both of these.
enum { SLICES_SEARCHED = 16 };
#define TIME_SEARCHED (3600 * OP_SECOND)
// How far a file's time may lag behind the clock.
#define FILE_TIME_LAG (50 * OP_MILLISECOND)

struct op_time_range op_slice_extent(const char *path)
{
	op_auto_free char *name = op_format("%s/" OP_INFO_FILE, path);
	op_auto(op_chunk_reader) struct op_chunk_reader file = { 0 };
	op_auto_close int fd = -1;
	op_auto(op_error) struct op_error *error =
		op_open_regular(AT_FDCWD, name, 0, &fd, NULL) ?:
			op_chunk_reader_init(&file, fd, name, OP_FILE_INFO);
	uint64_t start = op_slice_start(path);
	struct op_time_range extent = { start, start };
	struct op_clock_anchor anchor = { 0 };
	struct op_progress progress;
	struct op_record record;

	while (!error && op_chunk_reader_record(&file, &record)) {
		if (record.type == OP_RECORD_CLOCK && !op_clock_anchor_get(record.fields, &anchor))
			anchor.wall_time = 0;
		if (record.type == OP_RECORD_PROGRESS && anchor.wall_time &&
		    op_progress_get(record.fields, &progress))
			extent.to =
				OP_MAX(extent.to, anchor.wall_time + (progress.time - anchor.time));
	}
	return extent;
}

static bool last_written_before(const char *path, uint64_t time)
{
	op_auto_free char *name = op_format("%s/" OP_INFO_FILE, path);
	struct stat status;

	return !stat(name, &status) && op_from_timespec(status.st_mtim) + FILE_TIME_LAG < time;
}

// A slice with no progress record, such as an import, does not say where it ends.
static bool may_reach(const char *path, uint64_t time)
{
	struct op_time_range extent = op_slice_extent(path);

	return extent.to > time || extent.to == extent.from;
}

// The index of the first slice whose name sorts at `time` or later.
static size_t first_from(const op_strings *slices, uint64_t time)
{
	size_t low = 0;

	for (size_t high = slices->count; low < high;) {
		size_t middle = low + (high - low) / 2;

		if (op_slice_times(slices->items[middle]).order < time)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

// `next` is the first slice after the range.
static struct op_error *nothing_in_range(const op_strings *slices, struct op_time_range range,
					 size_t next)
{
	struct op_error *error = op_error_new(
		"nothing was recorded%s%s %s%s; the recording runs from %s to %s",
		range.from ? " from " : "", range.from ? op_format_time(range.from).text : "",
		range.to ? "until " : "on", range.to ? op_format_time(range.to).text : "",
		op_format_time(op_slice_start(slices->items[0])).text,
		op_format_time(op_slice_extent(op_vector_last(slices)).to).text);

	if (next && next < slices->count)
		error = op_error_remedy(
			error, "it has a gap from %s to %s",
			op_format_time(op_slice_extent(slices->items[next - 1]).to).text,
			op_format_time(op_slice_start(slices->items[next])).text);
	error->code = ERANGE;
	return error;
}

struct op_error *op_choose_slices(const op_strings *slices, struct op_time_range range,
				  op_strings *chosen)
{
	size_t first = first_from(slices, range.from);
	size_t end = range.to ? first_from(slices, range.to) : slices->count;
	size_t before = chosen->count;
	size_t oldest = OP_MIN(first_from(slices, range.from - OP_MIN(range.from, TIME_SEARCHED)),
			       first - OP_MIN(first, (size_t)SLICES_SEARCHED));

	for (size_t i = oldest; i < slices->count; i++) {
		const char *path = slices->items[i];
		// After the clock was set back, a slice starts earlier than its name sorts.
		uint64_t start = op_slice_start(path);

		if (range.to && start >= range.to)
			continue;
		if (start < range.from && i + 1 != first && last_written_before(path, range.from))
			continue;
		if (start >= range.from || may_reach(path, range.from))
			op_vector_push(chosen, op_strdup(path));
	}
	return chosen->count > before ? NULL : nothing_in_range(slices, range, end);
}

struct op_time_range op_range_on_clock(struct op_time_range range, struct op_clock_anchor anchor)
{
	uint64_t boot = anchor.wall_time - OP_MIN(anchor.time, anchor.wall_time);

	return (struct op_time_range){ range.from - OP_MIN(boot, range.from),
				       range.to ? range.to - OP_MIN(boot, range.to - 1) :
						  UINT64_MAX };
}

void op_progress_clip(struct op_progress *progress, struct op_time_range range, uint64_t start,
		      uint64_t end)
{
	uint64_t *counts[] = { &progress->cpu_time, &progress->samples, &progress->lost_samples,
			       &progress->lost_records, &progress->throttles };

	for (size_t i = 0; i < OP_LENGTH(counts); i++)
		*counts[i] = op_range_share(range, start, end, *counts[i]);
}
