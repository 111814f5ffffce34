#include "pp/session/cut_slice.h"

#include <errno.h>

#include "libop/base/chunk_writer.h"
#include "libop/base/file.h"
#include "libop/base/text.h"
#include "libop/session/layout.h"
#include "libop/session/memory_reader.h"
#include "libop/session/sample_reader.h"
#include "libop/session/sample_writer.h"
#include "pp/model/slice.h"
#include "pp/model/slice_choice.h"

// The stretch that a progress record covers.
struct interval {
	uint64_t end;
	uint64_t kept; // rows of samples
};

struct cutter {
	struct op_slice slice;
	struct op_time_range range;
	int target;
	const char *name; // of the file at hand, in both slices
	struct op_chunk_writer chunks;
	struct op_buffer records;
	struct op_sample_writer *samples; // NULL until a table has something in range
	OP_VECTOR(struct op_frame) stack;
	OP_VECTOR(struct interval) intervals;
	struct op_error *error; // the first in writing samples
};

static void cutter_cleanup(struct cutter *cutter)
{
	op_slice_cleanup(&cutter->slice);
	op_descriptor_cleanup(&cutter->target);
	op_chunk_writer_cleanup(&cutter->chunks);
	op_buffer_cleanup(&cutter->records);
	op_vector_cleanup(&cutter->stack);
	op_vector_cleanup(&cutter->intervals);
}

static struct op_error *flush(struct cutter *cutter)
{
	return op_chunk_writer_append(&cutter->chunks, cutter->target, cutter->name,
				      op_slice_file_kind(cutter->name), &cutter->records);
}

// Frees the error. A file that cannot be read is left out, as in a report.
static bool is_unreadable(struct op_error *error)
{
	bool failed = error;

	op_error_free(error);
	return failed;
}

static bool open_records(struct cutter *cutter, const char *name, int *fd,
			 struct op_chunk_reader *file)
{
	return !is_unreadable(op_open_regular(cutter->slice.dir, name, 0, fd, NULL)) &&
	       !is_unreadable(op_chunk_reader_init(file, *fd, name, op_slice_file_kind(name)));
}

static void find_intervals(struct cutter *cutter)
{
	op_auto(op_chunk_reader) struct op_chunk_reader file = { 0 };
	op_auto_close int fd = -1;
	struct op_progress progress;

	if (!open_records(cutter, OP_INFO_FILE, &fd, &file))
		return;
	for (struct op_record record; op_chunk_reader_record(&file, &record);)
		if (record.type == OP_RECORD_PROGRESS && op_progress_get(record.fields, &progress))
			op_vector_push(&cutter->intervals, (struct interval){ progress.time, 0 });
}

// The last interval takes what is later than all.
static void count_row(struct cutter *cutter, uint64_t time)
{
	size_t low = 0;

	if (!cutter->intervals.count)
		return;
	for (size_t high = cutter->intervals.count - 1; low < high;) {
		size_t middle = low + (high - low) / 2;

		if (cutter->intervals.items[middle].end < time)
			low = middle + 1;
		else
			high = middle;
	}
	cutter->intervals.items[low].kept++;
}

static void drain(struct cutter *cutter)
{
	op_sample_writer_drain(cutter->samples, &cutter->records);
	if (!cutter->error)
		cutter->error = flush(cutter);
	cutter->records.size = 0;
}

static void push_frame(struct cutter *cutter, const struct op_sample_table *table, uint32_t id)
{
	struct op_frame frame = table->frames.items[id];

	if (frame.kind == OP_FRAME_MISSING)
		frame = (struct op_frame){ OP_FRAME_MARKER, OP_MARKER_UNKNOWN, 0 };
	op_vector_push(&cutter->stack, frame);
}

// Writes a row with the frames that were pushed.
static void put(struct cutter *cutter, const struct op_sample_table *table,
		const struct op_sample_row *row,
		void (*add)(struct op_sample_writer *, const struct op_sample *))
{
	const struct op_context *context = &table->contexts.items[row->context];

	cutter->samples = cutter->samples ?: op_sample_writer_new(&table->process);
	add(cutter->samples,
	    &(struct op_sample){ .event = context->event,
				 .thread = table->threads.items[context->thread],
				 .cpu = row->cpu,
				 .time = row->time,
				 .weight = row->weight,
				 .count = row->count,
				 .end = row->end == OP_END_DAMAGED ? OP_END_BAD_FRAME : row->end,
				 .labels = context->labels,
				 .label_count = context->label_count,
				 .frames = cutter->stack.items,
				 .depth = cutter->stack.count });
	cutter->stack.count = 0;
	if (op_sample_writer_is_full(cutter->samples))
		drain(cutter);
}

static void put_rows(void *self, const struct op_sample_table *table,
		     const struct op_sample_row *rows, size_t count)
{
	struct cutter *cutter = self;

	for (const struct op_sample_row *row = rows; row < rows + count; row++) {
		if (!op_slice_in_range(&cutter->slice, row->time))
			continue;
		for (uint32_t node = row->node; node; node = table->nodes.items[node].parent)
			push_frame(cutter, table, table->nodes.items[node].frame);
		put(cutter, table, row, op_sample_writer_add);
		count_row(cutter, row->time);
	}
}

static void put_arc(void *self, const struct op_sample_table *table, const struct op_arc_row *arc)
{
	struct cutter *cutter = self;
	struct op_sample_row row = {
		.weight = arc->weight, .count = arc->count, .context = arc->context, .cpu = arc->cpu
	};

	if (!op_slice_in_range(&cutter->slice, 0))
		return;
	push_frame(cutter, table, arc->callee);
	push_frame(cutter, table, arc->caller);
	put(cutter, table, &row, op_sample_writer_add_arc);
}

static void end_table(void *self, const struct op_sample_table *table)
{
	struct cutter *cutter = self;

	if (!cutter->samples)
		return;
	op_sample_writer_set_process(cutter->samples, &table->process);
	op_vector_each(thread, &table->threads)
		if (*thread->name)
			op_sample_writer_rename(cutter->samples, thread);
	drain(cutter);
	op_sample_writer_free(op_take(&cutter->samples));
}

static struct op_error *cut_samples(struct cutter *cutter)
{
	static const struct op_sample_visitor visitor = { .rows = put_rows,
							  .arc = put_arc,
							  .table_end = end_table };
	op_auto(op_error) struct op_error *damage = NULL;

	if (is_unreadable(op_sample_file_read(cutter->slice.dir, cutter->name, &visitor, cutter,
					      &damage)))
		return NULL;
	return op_take(&cutter->error);
}

static void put_anchor(struct cutter *cutter, struct op_clock_anchor anchor)
{
	uint64_t skipped = cutter->range.from - OP_MIN(anchor.wall_time, cutter->range.from);

	op_clock_anchor_put(
		&cutter->records,
		&(struct op_clock_anchor){ anchor.time + skipped, anchor.wall_time + skipped });
}

// `since` is the time of the previous progress record, and `index` counts those before it.
static void put_progress(struct cutter *cutter, struct op_progress progress, uint64_t since,
			 size_t index)
{
	uint64_t end = op_slice_wall_time(&cutter->slice, progress.time);
	uint64_t start = end - OP_MIN(progress.time - OP_MIN(since, progress.time), end);

	if (end < cutter->range.from || (cutter->range.to && start >= cutter->range.to))
		return;
	op_progress_clip(&progress, cutter->range, start, end);
	// The other counts can only be shared out by time, but this one is a promise.
	progress.samples =
		index < cutter->intervals.count ? cutter->intervals.items[index].kept : 0;
	progress.time -= end - op_range_clamp(cutter->range, end);
	op_progress_put(&cutter->records, &progress);
}

// A record at a time, since the file may be growing. Only an info file has times to change.
static struct op_error *copy_records(struct cutter *cutter)
{
	enum { CHUNK_SIZE = 1 << 20 };
	op_auto(op_chunk_reader) struct op_chunk_reader file = { 0 };
	op_auto_close int fd = -1;
	uint64_t since = cutter->slice.anchors.count ? cutter->slice.anchors.items[0].time : 0;
	struct op_clock_anchor anchor;
	struct op_progress progress;
	size_t intervals = 0;

	if (!open_records(cutter, cutter->name, &fd, &file))
		return NULL;
	for (struct op_record record; op_chunk_reader_record(&file, &record);) {
		if (cutter->records.size >= CHUNK_SIZE)
			OP_TRY(flush(cutter));
		if (record.type == OP_RECORD_CLOCK && op_clock_anchor_get(record.fields, &anchor)) {
			put_anchor(cutter, anchor);
		} else if (record.type == OP_RECORD_PROGRESS &&
			   op_progress_get(record.fields, &progress)) {
			put_progress(cutter, progress, since, intervals++);
			since = progress.time;
		} else {
			size_t begin = op_record_begin(&cutter->records, record.type);

			op_buffer_add(&cutter->records, record.fields.at, record.fields.left);
			op_record_end(&cutter->records, begin);
		}
	}
	return flush(cutter);
}

struct change {
	struct op_memory_point point;
	uint32_t series;
	size_t order;
};

static int by_time(const void *left, const void *right)
{
	const struct change *a = left, *b = right;

	return OP_COMPARE(a->point.time, b->point.time) ?: OP_COMPARE(a->order, b->order);
}

static size_t begin_reading(struct op_buffer *out, uint64_t time)
{
	size_t begin = op_record_begin(out, OP_RECORD_MEMORY_READING);

	op_buffer_varint(out, time);
	return begin;
}

static void put_memory(struct op_buffer *out, const struct op_memory_file *file)
{
	op_auto(op_vector) OP_VECTOR(struct change) changes = { 0 };
	uint64_t time = file->start;
	uint32_t id = 0;

	op_memory_part_put(out, &(struct op_memory_part){ .period = file->period });
	op_vector_each(series, &file->series) {
		if (!series->points.count || series->owner >= file->owners.count)
			continue;
		op_memory_owner_put(out, series->owner + 1, &file->owners.items[series->owner]);
		op_memory_series_info_put(
			out, &(struct op_memory_series_info){ ++id, series->owner + 1,
							      series->measure, series->qualifier });
		op_vector_each(point, &series->points) {
			struct change change = { *point, id, changes.count };

			op_vector_push(&changes, change);
		}
	}
	op_vector_sort(&changes, by_time);
	size_t reading = begin_reading(out, time);
	op_vector_each(change, &changes) {
		if (change->point.time != time) {
			op_record_end(out, reading);
			time = change->point.time;
			reading = begin_reading(out, time);
		}
		op_memory_change_put(out, change->series, change->point.value);
	}
	op_record_end(out, reading);
	if (file->end > time)
		op_record_end(out, begin_reading(out, file->end));
}

static struct op_error *cut_memory(struct cutter *cutter)
{
	op_auto(op_memory_file) struct op_memory_file file = { 0 };

	if (!cutter->slice.anchors.count)
		return NULL;
	struct op_time_range kept =
		op_range_on_clock(cutter->range, cutter->slice.anchors.items[0]);
	if (is_unreadable(op_memory_file_read(&file, cutter->slice.dir, cutter->name)))
		return NULL;
	op_memory_file_clip(&file, kept.from, kept.to);
	if (!file.start)
		return NULL;
	put_memory(&cutter->records, &file);
	return flush(cutter);
}

// Samples go first: in a live slice, the names and code that are copied later then cover them.
static struct op_error *cut_files(struct cutter *cutter)
{
	op_auto(op_strings) op_strings names = { 0 };
	op_auto(op_strings) op_strings later = { 0 };

	find_intervals(cutter);
	OP_TRY(op_list_directory(AT_FDCWD, cutter->slice.path, &names));
	op_vector_each(name, &names) {
		cutter->name = *name;
		if (op_slice_file_kind(*name) == OP_FILE_SAMPLES)
			OP_TRY(cut_samples(cutter));
	}
	OP_TRY(op_list_directory(AT_FDCWD, cutter->slice.path, &later));
	op_vector_each(name, &later) {
		enum op_file_kind kind = op_slice_file_kind(*name);

		cutter->name = *name;
		if (kind == OP_FILE_MEMORY)
			OP_TRY(cut_memory(cutter));
		else if (kind != OP_FILE_SAMPLES && kind != OP_FILE_ANY)
			OP_TRY(copy_records(cutter));
	}
	// Retention may have taken the files that could not be read.
	return access(cutter->slice.path, F_OK) ? op_error_sys(errno, "cannot read it") : NULL;
}

struct op_error *op_cut_slice(const char *path, struct op_time_range range, const char *session)
{
	op_auto(op_profile) struct op_profile *facts = op_profile_new();
	op_auto_free char *name = op_slice_name(OP_MAX(op_slice_start(path), range.from));
	op_auto_free char *target = op_format("%s/%s", session, name);
	const struct op_load_options options = { 0 };
	op_auto(cutter) struct cutter cutter = {
		.slice = { .profile = facts, .options = &options, .path = path },
		.range = range,
		.target = -1
	};

	facts->recording.range = range;
	OP_TRY(op_slice_open(&cutter.slice));
	OP_TRY(op_make_directories(target, 0777));
	struct op_error *error =
		op_open_directory(AT_FDCWD, target, &cutter.target) ?: cut_files(&cutter);
	if (error)
		op_error_free(op_remove_tree(AT_FDCWD, target));
	return error;
}
