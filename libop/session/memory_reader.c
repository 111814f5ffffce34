#include "libop/session/memory_reader.h"

#include "libop/base/chunk_reader.h"
#include "libop/base/file.h"
#include "libop/base/map.h"

struct reader {
	struct op_memory_file *file;
	struct op_chunk_reader chunks;
	struct op_map owners; // from ids to indexes plus one
	struct op_map series;
	op_u64_vector valued; // the series that have gained a value since the last loss
	uint64_t next_serial;
	bool skipped_serial;
};

static void reader_cleanup(struct reader *reader)
{
	op_chunk_reader_cleanup(&reader->chunks);
	op_map_cleanup(&reader->owners);
	op_map_cleanup(&reader->series);
	op_vector_cleanup(&reader->valued);
}

static uint64_t last_value(const op_memory_points *points)
{
	return points->count ? op_vector_last(points).value : OP_MEMORY_GAP;
}

// What was lost may have changed any value.
static void note_loss(struct reader *reader)
{
	op_vector_each(index, &reader->valued) {
		op_memory_points *points = &reader->file->series.items[*index].points;

		if (op_memory_is_value(last_value(points)))
			op_vector_push(points, (struct op_memory_point){ reader->file->end,
									 OP_MEMORY_GAP });
	}
	reader->valued.count = 0;
}

static bool read_part(struct reader *reader, struct op_cursor fields)
{
	struct op_memory_part part;

	if (!op_memory_part_get(fields, &part))
		return false;
	if (part.serial != reader->next_serial) {
		note_loss(reader);
		reader->skipped_serial = true;
	}
	reader->next_serial = part.serial + 1;
	reader->file->period = part.period;
	return true;
}

static bool read_owner(struct reader *reader, struct op_cursor fields)
{
	struct op_memory_file *file = reader->file;
	struct op_memory_owner owner;
	uint32_t id;

	if (!op_memory_owner_get(fields, &id, &owner))
		return false;
	if (owner.kind >= OP_OWNER_COUNT)
		return true;
	owner.name = op_intern_string(&file->strings, owner.name);
	owner.cgroup = op_intern_string(&file->strings, owner.cgroup);
	owner.executable = op_intern_string(&file->strings, owner.executable);
	uint64_t known = op_map_get(&reader->owners, id);
	if (known)
		file->owners.items[known - 1] = owner;
	else
		op_map_put(&reader->owners, id, op_vector_push(&file->owners, owner) + 1);
	return true;
}

static bool read_series(struct reader *reader, struct op_cursor fields)
{
	struct op_memory_file *file = reader->file;
	struct op_memory_series_info info;

	if (!op_memory_series_info_get(fields, &info))
		return false;
	uint64_t owner = op_map_get(&reader->owners, info.owner);
	if (!owner || info.measure >= OP_MEASURE_COUNT || op_map_get(&reader->series, info.id))
		return true;
	struct op_stored_series series = {
		.owner = owner - 1,
		.measure = info.measure,
		.qualifier = op_intern_string(&file->strings, info.qualifier),
	};
	op_map_put(&reader->series, info.id, op_vector_push(&file->series, series) + 1);
	return true;
}

static void add_point(struct reader *reader, size_t index, struct op_memory_point point)
{
	op_memory_points *points = &reader->file->series.items[index].points;

	// A reading may state a held value again and then change it.
	if (points->count && op_vector_last(points).time == point.time &&
	    op_memory_is_value(last_value(points)) && point.value != OP_MEMORY_END)
		points->count--;
	uint64_t last = last_value(points);
	if (last == point.value || (!points->count && !op_memory_is_value(point.value)))
		return;
	if (!op_memory_is_value(last) && op_memory_is_value(point.value))
		op_vector_push(&reader->valued, index);
	op_vector_push(points, point);
}

static bool read_reading(struct reader *reader, struct op_cursor fields)
{
	struct op_memory_file *file = reader->file;
	struct op_memory_point point = { .time = op_cursor_varint(&fields) };
	uint32_t id;

	if (fields.failed)
		return false;
	file->end = point.time = OP_MAX(point.time, file->end);
	file->start = file->start ?: point.time;
	while (op_memory_change_next(&fields, &id, &point.value)) {
		uint64_t known = op_map_get(&reader->series, id);

		if (known)
			add_point(reader, known - 1, point);
	}
	return !fields.failed;
}

static bool read_record(struct reader *reader, struct op_record record)
{
	switch (record.type) {
	case OP_RECORD_MEMORY_PART:
		return read_part(reader, record.fields);
	case OP_RECORD_MEMORY_OWNER:
		return read_owner(reader, record.fields);
	case OP_RECORD_MEMORY_SERIES:
		return read_series(reader, record.fields);
	case OP_RECORD_MEMORY_READING:
		return read_reading(reader, record.fields);
	default:
		return true;
	}
}

struct op_error *op_memory_file_read(struct op_memory_file *file, int dir, const char *name)
{
	op_auto(reader) struct reader reader = { .file = file };
	op_auto_close int fd = -1;
	struct op_record record;
	uint32_t damaged = 0;

	OP_TRY(op_open_regular(dir, name, 0, &fd, NULL));
	OP_TRY(op_chunk_reader_init(&reader.chunks, fd, name, OP_FILE_MEMORY));
	while (op_chunk_reader_record(&reader.chunks, &record)) {
		if (damaged != reader.chunks.damaged)
			note_loss(&reader);
		damaged = reader.chunks.damaged;
		if (!read_record(&reader, record))
			op_chunk_reader_reject(&reader.chunks);
	}
	file->damage = op_chunk_reader_damage(&reader.chunks, name);
	if (!file->damage && reader.skipped_serial)
		file->damage = op_error_new("%s lacks some readings, which leaves gaps", name);
	return NULL;
}

static void clip_points(op_memory_points *points, uint64_t from, uint64_t to)
{
	size_t kept = 0;

	op_vector_each(point, points) {
		bool superseded = point->time < from && point < &op_vector_last(points) &&
				  point[1].time <= from;

		if (!superseded && point->time < to && (kept || op_memory_is_value(point->value)))
			points->items[kept++] =
				(struct op_memory_point){ OP_MAX(point->time, from), point->value };
	}
	points->count = kept;
}

void op_memory_file_clip(struct op_memory_file *file, uint64_t from, uint64_t to)
{
	bool overlaps = file->start && file->start < to && file->end >= from;

	op_vector_each(series, &file->series)
		clip_points(&series->points, from, overlaps ? to : 0);
	file->start = overlaps ? OP_MAX(file->start, from) : 0;
	file->end = OP_MIN(file->end, to);
}

void op_memory_file_cleanup(struct op_memory_file *file)
{
	op_vector_each(series, &file->series)
		op_vector_cleanup(&series->points);
	op_vector_cleanup(&file->series);
	op_vector_cleanup(&file->owners);
	op_intern_cleanup(&file->strings);
	op_error_free(op_take(&file->damage));
}
