#include "libop/session/sample_reader.h"

#include "libop/base/activity.h"
#include "libop/base/chunk_reader.h"
#include "libop/base/clock.h"
#include "libop/base/file.h"
#include "libop/base/intern.h"
#include "libop/session/sample_columns.h"

enum { ROWS_PER_CALL = 512, ANCHOR_LIMIT = 2 * OP_TABLE_LIMIT + 1 };

struct reader {
	const struct op_sample_visitor *visitor;
	void *self;
	enum { NO_TABLE, SKIPPING, READING } state;
	uint32_t serial;
	struct op_sample_table table;
	struct op_intern kept; // strings and label arrays
	// For each node: its depth, with ORPHAN set if damage has cut it from its root.
	OP_VECTOR(uint16_t) depths;
};

enum { ORPHAN = 0x8000 };

static void end_table(struct reader *reader)
{
	if (reader->state == READING && reader->visitor->table_end)
		reader->visitor->table_end(reader->self, &reader->table);
	reader->state = NO_TABLE;
	reader->table.threads.count = 0;
	reader->table.contexts.count = 0;
	reader->table.frames.count = 0;
	reader->table.nodes.count = 0;
	reader->depths.count = 0;
	op_intern_cleanup(&reader->kept);
}

static void reader_cleanup(struct reader *reader)
{
	end_table(reader);
	op_vector_cleanup(&reader->table.threads);
	op_vector_cleanup(&reader->table.contexts);
	op_vector_cleanup(&reader->table.frames);
	op_vector_cleanup(&reader->table.nodes);
	op_vector_cleanup(&reader->depths);
}

static void cover_thread(struct reader *reader, uint32_t id)
{
	while (reader->table.threads.count <= id)
		op_vector_push(&reader->table.threads, (struct op_thread_info){ .name = "" });
}

static void cover_node(struct reader *reader, uint32_t id)
{
	op_vector_extend(&reader->table.nodes, id + 1);
	while (reader->depths.count <= id)
		op_vector_push(&reader->depths, reader->depths.count ? ORPHAN | 1 : 0);
}

static const char *keep_string(struct reader *reader, struct op_cursor *fields)
{
	return op_intern_string(&reader->kept, op_cursor_string(fields));
}

static bool read_table(struct reader *reader, struct op_cursor *fields)
{
	struct op_sample_table *table = &reader->table;
	struct op_process_id id;

	id.tgid = op_cursor_varint32(fields);
	id.start = op_cursor_varint(fields);
	id.execs = op_cursor_varint32(fields);
	uint32_t serial = op_cursor_varint32(fields);
	bool continues = op_cursor_varint(fields) > 0;
	if (continues && reader->state != NO_TABLE && serial == reader->serial &&
	    !memcmp(&id, &table->process.id, sizeof(id)))
		return true;
	end_table(reader);
	if (fields->failed)
		return false;
	reader->serial = serial;
	table->process =
		(struct op_process_info){ .id = id, .comm = "", .command = "", .cgroup = "" };
	cover_thread(reader, 0);
	cover_node(reader, 0);
	op_vector_extend(&table->contexts, 1);
	op_vector_extend(&table->frames, 1);
	bool wanted =
		!reader->visitor->table_begin || reader->visitor->table_begin(reader->self, table);
	reader->state = wanted ? READING : SKIPPING;
	return true;
}

static bool read_process(struct reader *reader, struct op_cursor *fields)
{
	struct op_process_info process = { .id = reader->table.process.id };

	process.parent = op_cursor_varint32(fields);
	process.executable = op_cursor_varint32(fields);
	process.comm = keep_string(reader, fields);
	process.command = keep_string(reader, fields);
	process.cgroup = keep_string(reader, fields);
	if (!fields->failed)
		reader->table.process = process;
	return !fields->failed;
}

static bool read_thread(struct reader *reader, struct op_cursor *fields)
{
	uint32_t id = op_cursor_bounded(fields, OP_TABLE_LIMIT);
	struct op_thread_info thread;

	thread.tid = op_cursor_varint32(fields);
	thread.start = op_cursor_varint(fields);
	thread.name = keep_string(reader, fields);
	if (fields->failed || !id)
		return false;
	cover_thread(reader, id);
	reader->table.threads.items[id] = thread;
	return true;
}

static bool read_context(struct reader *reader, struct op_cursor *fields)
{
	uint32_t id = op_cursor_bounded(fields, OP_TABLE_LIMIT);
	struct op_label labels[OP_LABEL_LIMIT];
	struct op_context context;

	context.event = op_cursor_varint32(fields);
	context.thread = op_cursor_bounded(fields, OP_TABLE_LIMIT);
	context.label_count = op_cursor_bounded(fields, OP_LABEL_LIMIT);
	for (uint32_t i = 0; i < context.label_count; i++) {
		labels[i].key = keep_string(reader, fields);
		labels[i].value = keep_string(reader, fields);
	}
	// Ids only rise, so what a visitor has seen of an id stays true.
	if (fields->failed || id < reader->table.contexts.count)
		return false;
	uint32_t kept = op_intern_add(&reader->kept, labels, context.label_count * sizeof(*labels));
	context.labels = op_intern_get(&reader->kept, kept);
	cover_thread(reader, context.thread);
	op_vector_extend(&reader->table.contexts, id + 1);
	reader->table.contexts.items[id] = context;
	return true;
}

static bool read_frames(struct reader *reader, struct op_cursor *fields)
{
	__auto_type frames = &reader->table.frames;
	uint32_t before = op_cursor_bounded(fields, OP_TABLE_LIMIT);

	if (before + 1 < frames->count)
		return false;
	op_vector_extend(frames, before + 1);
	while (fields->left && frames->count <= OP_TABLE_LIMIT) {
		uint64_t owner = op_cursor_varint(fields);
		struct op_frame frame = { .kind = owner & ((1 << OP_FRAME_KIND_BITS) - 1),
					  .owner = owner >> OP_FRAME_KIND_BITS,
					  .offset = op_cursor_varint(fields) };

		if (fields->failed)
			return false;
		if (frame.kind > OP_FRAME_MARKER)
			frame = (struct op_frame){ OP_FRAME_MARKER, OP_MARKER_UNKNOWN, 0 };
		op_vector_push(frames, frame);
	}
	return !fields->left && !fields->failed;
}

// Gives the sample's leaf node, or 0 if the columns are malformed.
static uint32_t read_stack(struct reader *reader, struct op_cursor *columns, uint32_t *newest_frame)
{
	struct op_sample_table *table = &reader->table;
	uint32_t newest = table->nodes.count - 1;
	uint32_t anchor = op_cursor_bounded(&columns[OP_COLUMN_ANCHOR], ANCHOR_LIMIT);
	uint64_t growth = op_cursor_varint(&columns[OP_COLUMN_GROWTH]);

	if (anchor / 2 > newest || growth > OP_TABLE_LIMIT - newest)
		return 0;
	uint32_t node = anchor & 1 ? newest - anchor / 2 : anchor / 2;
	if (growth + (reader->depths.items[node] & ~ORPHAN) > OP_STACK_DEPTH_LIMIT)
		return 0;
	while (growth--) {
		uint32_t frame = op_cursor_bounded(&columns[OP_COLUMN_FRAME], OP_TABLE_LIMIT);

		frame = frame ? frame : ++*newest_frame;
		if (columns[OP_COLUMN_FRAME].failed || frame >= table->frames.count)
			return 0;
		op_vector_push(&reader->depths, reader->depths.items[node] + 1);
		node = op_vector_push(&table->nodes, ((struct op_node){ node, frame }));
	}
	return node;
}

// `row` holds the previous sample, which time and weight are relative to.
static bool read_row(struct reader *reader, struct op_cursor *columns, uint32_t *newest_frame,
		     struct op_sample_row *row)
{
	uint64_t end = op_cursor_varint(&columns[OP_COLUMN_END]);
	bool failed = false;

	row->context = op_cursor_bounded(&columns[OP_COLUMN_CONTEXT], OP_TABLE_LIMIT);
	row->cpu = (int32_t)op_cursor_bounded(&columns[OP_COLUMN_CPU], INT32_MAX) - 1;
	row->time += (uint64_t)op_cursor_zigzag(&columns[OP_COLUMN_TIME]) * OP_MICROSECOND;
	row->weight += (uint64_t)op_cursor_zigzag(&columns[OP_COLUMN_WEIGHT]);
	row->count = op_cursor_varint(&columns[OP_COLUMN_OBSERVATIONS]);
	row->node = read_stack(reader, columns, newest_frame);
	row->end = reader->depths.items[row->node] & ORPHAN ? OP_END_DAMAGED :
		   end < OP_END_COUNT			    ? end :
							      OP_END_UNCHECKED;
	for (int i = 0; i < OP_COLUMN_COUNT; i++)
		failed |= columns[i].failed;
	op_vector_extend(&reader->table.contexts, row->context + 1);
	return !failed && row->node;
}

static bool read_samples(struct reader *reader, struct op_cursor *fields)
{
	struct op_cursor columns[OP_COLUMN_COUNT];
	struct op_sample_row rows[ROWS_PER_CALL];
	struct op_sample_row row = { 0 };
	uint64_t left = op_cursor_varint(fields);
	uint32_t nodes_before = op_cursor_bounded(fields, OP_TABLE_LIMIT);
	uint32_t newest_frame = op_cursor_bounded(fields, OP_TABLE_LIMIT);

	for (int i = 0; i < OP_COLUMN_COUNT; i++)
		columns[i] = op_cursor_split(fields, op_cursor_varint(fields));
	if (fields->failed || nodes_before + 1 < reader->table.nodes.count)
		return false;
	cover_node(reader, nodes_before);
	op_vector_extend(&reader->table.frames, newest_frame + 1);
	while (left) {
		size_t wanted = OP_MIN(left, ROWS_PER_CALL);
		size_t count = 0;

		while (count < wanted && read_row(reader, columns, &newest_frame, &row))
			rows[count++] = row;
		if (count && reader->visitor->rows)
			reader->visitor->rows(reader->self, &reader->table, rows, count);
		if (count < wanted)
			return false;
		left -= count;
	}
	return true;
}

static bool read_arcs(struct reader *reader, struct op_cursor *fields)
{
	struct op_sample_table *table = &reader->table;
	struct op_cursor arcs = op_cursor_split(fields, op_cursor_varint(fields));

	while (arcs.left) {
		struct op_arc_row arc;

		arc.context = op_cursor_bounded(&arcs, OP_TABLE_LIMIT);
		arc.cpu = (int32_t)op_cursor_bounded(&arcs, INT32_MAX) - 1;
		arc.caller = op_cursor_bounded(&arcs, OP_TABLE_LIMIT);
		arc.callee = op_cursor_bounded(&arcs, OP_TABLE_LIMIT);
		arc.weight = op_cursor_varint(&arcs);
		arc.count = op_cursor_varint(&arcs);
		if (arcs.failed)
			break;
		op_vector_extend(&table->contexts, arc.context + 1);
		op_vector_extend(&table->frames, OP_MAX(arc.caller, arc.callee) + 1);
		if (reader->visitor->arc)
			reader->visitor->arc(reader->self, table, &arc);
	}
	return !arcs.failed;
}

static bool read_record(struct reader *reader, struct op_record *record)
{
	if (record->type == OP_RECORD_TABLE)
		return read_table(reader, &record->fields);
	if (reader->state != READING)
		return reader->state == SKIPPING;
	switch (record->type) {
	case OP_RECORD_PROCESS:
		return read_process(reader, &record->fields);
	case OP_RECORD_THREAD:
		return read_thread(reader, &record->fields);
	case OP_RECORD_CONTEXT:
		return read_context(reader, &record->fields);
	case OP_RECORD_FRAMES:
		return read_frames(reader, &record->fields);
	case OP_RECORD_SAMPLES:
		return read_samples(reader, &record->fields);
	case OP_RECORD_ARCS:
		return read_arcs(reader, &record->fields);
	default:
		if (reader->visitor->other)
			reader->visitor->other(reader->self, &reader->table, record);
		return true;
	}
}

struct op_error *op_sample_file_read(int dir, const char *name,
				     const struct op_sample_visitor *visitor, void *self,
				     struct op_error **damage)
{
	op_auto(op_chunk_reader) struct op_chunk_reader file = { 0 };
	op_auto(reader) struct reader reader = { .visitor = visitor, .self = self };
	op_auto_close int fd = -1;
	struct op_record record;
	struct stat status;

	*damage = NULL;
	OP_TRY(op_open_regular(dir, name, 0, &fd, &status));
	OP_TRY(op_chunk_reader_init(&file, fd, name, OP_FILE_SAMPLES));
	op_auto(op_activity) struct op_activity reading = { .total = status.st_size };
	op_activity_begin(&reading);
	while (op_chunk_reader_record(&file, &record)) {
		op_activity_reach(&reading, file.chunk_offset);
		if (!read_record(&reader, &record))
			op_chunk_reader_reject(&file);
	}
	*damage = op_chunk_reader_damage(&file, name);
	return NULL;
}

struct op_sample_tail {
	struct reader reader;
	uint64_t offset; // of the next chunk, or 0
};

struct op_sample_tail *op_sample_tail_new(const struct op_sample_visitor *visitor, void *self)
{
	struct op_sample_tail *tail = op_new(struct op_sample_tail);

	tail->reader = (struct reader){ .visitor = visitor, .self = self };
	return tail;
}

struct op_error *op_sample_tail_read(struct op_sample_tail *tail, int dir, const char *name)
{
	op_auto(op_chunk_reader) struct op_chunk_reader file = { 0 };
	op_auto_close int fd = -1;
	struct op_record record;

	OP_TRY(op_open_regular(dir, name, 0, &fd, NULL));
	OP_TRY(op_chunk_reader_init(&file, fd, name, OP_FILE_SAMPLES));
	file.offset = tail->offset ?: file.offset;
	while (op_chunk_reader_record(&file, &record))
		read_record(&tail->reader, &record);
	tail->offset = file.offset;
	return NULL;
}

void op_sample_tail_free(struct op_sample_tail *tail)
{
	reader_cleanup(&tail->reader);
	free(tail);
}
