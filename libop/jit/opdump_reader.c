#include "libop/jit/opdump_reader.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/stat.h>

#include "libop/base/clock.h"
#include "libop/base/intern.h"
#include "libop/base/io.h"
#include "libop/base/ranges.h"
#include "libop/jit/line_table.h"
#include "libop/jit/log_format.h"

enum { MAGIC = 0x4f74496a, DUMP_VERSION = 1, HEADER_SIZE = 32, PREFIX_SIZE = 16, LOAD_SIZE = 40 };
enum { LOAD, UNLOAD, CLOSE, LINES };
enum {
	GLANCE = 4096, // this much of a record is read until its code is sampled
	READ_LIMIT = OP_CODE_SIZE_LIMIT + (1 << 20), // and this much then
	BATCH_LIMIT = 1 << 16,
	LOAD_LIMIT = 4 << 20,
	FILE_NAME_LIMIT = 4096,
	FILE_LIMIT = 1 << 16,
};
// A reuse that is placed as well as a file's time allows counts as certain.
#define PRECISION OP_FILE_TIME_LAG

struct load {
	uint64_t time;
	uint64_t pointer;
	uint32_t offset; // of its record, or 0 once the file has been written anew
	uint32_t lines_offset; // or 0
	uint32_t turn;
	bool uncertain;
};

struct record {
	uint32_t type;
	uint32_t size;
	uint64_t second;
	struct op_cursor fields;
};

// Records are read in batches that share a span of time. A new turn begins whenever the code of
// the current one ends, and the turns are spread over the span. A cookie is an index in `loads`.
struct opdump_reader {
	struct op_code_source source;
	char *name;
	int fd;
	uint64_t opened; // the header's time
	uint64_t offset; // of the next record
	uint64_t earliest; // no unread record was written before this
	uint64_t damage_offset; // of the first bad record, or 0
	bool unfinished; // the file ends within a record
	bool stopped;
	bool too_large;

	OP_VECTOR(struct load) loads;
	struct op_ranges owners; // the last load at each address, even if it was unloaded
	struct op_intern files; // by method id
	uint32_t turn;
	uint32_t first_turn; // of the batch
	OP_VECTOR(struct op_code_event) batch; // `time` holds the turn until the batch is whole
	size_t next;

	struct op_buffer code_record;
	struct op_buffer scratch;
	struct op_buffer methods;
	struct op_buffer scopes;
};

static struct op_cursor read_bytes(const struct opdump_reader *reader, struct op_buffer *into,
				   uint64_t offset, size_t size)
{
	uint8_t *room = op_buffer_room(into, size);

	if (!room)
		op_out_of_memory();
	ssize_t got = op_read_at(reader->fd, room, size, offset);
	return op_cursor_over(room, OP_MAX(got, 0));
}

// Reads at most `limit` bytes of it. False if not even its prefix is there.
static bool read_record(const struct opdump_reader *reader, struct op_buffer *into, uint64_t offset,
			size_t limit, struct record *record)
{
	struct op_cursor bytes = read_bytes(reader, into, offset, GLANCE);

	record->type = op_cursor_u32(&bytes);
	record->size = op_cursor_u32(&bytes);
	record->second = op_cursor_u64(&bytes);
	if (bytes.failed)
		return false;
	size_t wanted = OP_MIN(OP_MAX(record->size, PREFIX_SIZE), limit) - PREFIX_SIZE;
	record->fields = wanted > bytes.left ?
				 read_bytes(reader, into, offset + PREFIX_SIZE, wanted) :
				 op_cursor_split(&bytes, wanted);
	return true;
}

static struct op_error *read_header(struct opdump_reader *reader, uint64_t *size, uint64_t *second)
{
	struct op_cursor header = read_bytes(reader, &reader->scratch, 0, HEADER_SIZE);
	uint32_t magic = op_cursor_u32(&header);
	uint32_t version = op_cursor_u32(&header);

	*size = op_cursor_u32(&header);
	op_cursor_take(&header, 12);
	*second = op_cursor_u64(&header);
	if (header.failed)
		return op_error_sys(EAGAIN, "%s has no header yet", reader->name);
	if (magic != MAGIC || version != DUMP_VERSION || *size < HEADER_SIZE)
		return op_error_new("%s is not an OProfile JIT dump of version %d", reader->name,
				    DUMP_VERSION);
	return NULL;
}

// Never 0, which means no time. A second so large that it could overflow counts as now.
static uint64_t to_monotonic(uint64_t second, uint64_t nanoseconds)
{
	return op_from_wall_clock(OP_MIN(second, UINT32_MAX) * OP_SECOND + nanoseconds) ?: 1;
}

static void note_damage(struct opdump_reader *reader)
{
	reader->damage_offset = reader->damage_offset ?: reader->offset;
}

static void add_event(struct opdump_reader *reader, struct op_code_event event)
{
	event.time = reader->turn - reader->first_turn;
	op_vector_push(&reader->batch, event);
}

static void end_code(struct opdump_reader *reader, const struct load *load)
{
	if (reader->turn == reader->first_turn || load->turn == reader->turn)
		reader->turn++;
}

// Notes in `rivals` the loads that share addresses.
static bool scan_load(struct opdump_reader *reader, struct op_cursor fields, op_u32_vector *rivals)
{
	uint64_t address = op_cursor_u64(&fields);
	uint64_t pointer = op_cursor_u64(&fields);
	uint32_t size = op_cursor_u32(&fields);
	uint32_t index = reader->loads.count;

	if (fields.failed || address + size < address)
		return false;
	if (!size)
		return true;
	for (struct op_range *old;
	     (old = op_ranges_overlap(&reader->owners, address, address + size));) {
		end_code(reader, &reader->loads.items[old->value]);
		op_vector_push(rivals, (uint32_t)old->value);
		op_vector_push(rivals, index);
		op_ranges_remove(&reader->owners, old->start);
	}
	op_ranges_insert(&reader->owners, (struct op_range){ address, address + size, index });
	op_vector_push(&reader->loads, (struct load){ .pointer = pointer,
						      .offset = reader->offset,
						      .turn = reader->turn });
	add_event(reader, (struct op_code_event){ .type = OP_CODE_LOADED,
						  .address = address,
						  .size = size,
						  .cookie = index });
	return true;
}

static bool scan_unload(struct opdump_reader *reader, struct op_cursor fields)
{
	uint64_t address = op_cursor_u64(&fields);
	const struct op_range *range = op_ranges_find(&reader->owners, address);

	if (!fields.failed && range && range->start == address) {
		end_code(reader, &reader->loads.items[range->value]);
		add_event(reader,
			  (struct op_code_event){ .type = OP_CODE_UNLOADED, .address = address });
	}
	return !fields.failed;
}

// Leaves `fields` at the first entry, and gives the number of entries.
static uint32_t begin_lines(struct op_cursor *fields, uint64_t *pointer)
{
	*pointer = op_cursor_u64(fields);
	uint32_t count = op_cursor_u32(fields);
	op_cursor_take(fields, 4);
	return count;
}

static bool next_line(struct op_cursor *fields, struct op_line_entry *entry, const char **file)
{
	entry->address = op_cursor_u64(fields);
	entry->line = op_cursor_u32(fields);
	*file = op_cursor_string(fields);
	return !fields->failed;
}

static bool scan_lines(struct opdump_reader *reader, struct op_cursor fields)
{
	struct op_line_entry entry;
	const char *file;
	uint64_t pointer;
	uint32_t count = begin_lines(&fields, &pointer);

	if (fields.failed)
		return false;
	for (; count && next_line(&fields, &entry, &file); count--) {
		const struct op_range *range = op_ranges_find(&reader->owners, entry.address);
		struct load *load = range ? &reader->loads.items[range->value] : NULL;

		if (load && op_lines_belong(pointer, load->pointer, range->start)) {
			load->lines_offset = reader->offset;
			break;
		}
	}
	return true;
}

static bool scan(struct opdump_reader *reader, const struct record *record, op_u32_vector *rivals)
{
	switch (record->type) {
	case LOAD:
		return scan_load(reader, record->fields, rivals);
	case UNLOAD:
		return scan_unload(reader, record->fields);
	case LINES:
		return scan_lines(reader, record->fields);
	default:
		return record->type == CLOSE;
	}
}

// False unless the next record is whole.
static bool peek(struct opdump_reader *reader, uint64_t file_size, struct record *record)
{
	reader->too_large = file_size > OP_LOG_SIZE_LIMIT || reader->loads.count >= LOAD_LIMIT;
	reader->unfinished = reader->offset < file_size;
	if (reader->too_large || reader->stopped || !reader->unfinished ||
	    !read_record(reader, &reader->scratch, reader->offset, GLANCE, record))
		return false;
	if (record->size < PREFIX_SIZE) {
		// Nothing marks where the next record starts.
		note_damage(reader);
		reader->stopped = true;
		return false;
	}
	reader->unfinished = record->size > file_size - reader->offset;
	return !reader->unfinished;
}

// The writer empties the file each time that it is opened. False if there is no header to go by.
static bool follow_rewrite(struct opdump_reader *reader, uint64_t file_size)
{
	uint64_t header_size;
	uint64_t opened;
	op_auto(op_error) struct op_error *error = read_header(reader, &header_size, &opened);

	if (error || (opened == reader->opened && file_size >= reader->offset))
		return !error;
	if (reader->offset > header_size)
		op_vector_each(load, &reader->loads)
			load->offset = 0;
	reader->opened = opened;
	reader->offset = header_size;
	reader->stopped = false;
	return true;
}

// With `ends_span`, the last turn is known to have come at the span's end.
static void spread_turns(struct opdump_reader *reader, uint64_t from, uint64_t to, bool ends_span)
{
	uint32_t turns = reader->turn - reader->first_turn;
	uint64_t step = turns ? (to - from) / (turns + !ends_span) : 0;

	op_vector_each(event, &reader->batch) {
		event->time = from + event->time * step;
		if (event->type == OP_CODE_LOADED)
			reader->loads.items[event->cookie].time = event->time;
	}
	reader->earliest = from + turns * step;
	if (!ends_span || !reader->batch.count)
		return;
	// The file's time lags, and code that is unloaded too early loses its last samples.
	struct op_code_event *last = &reader->batch.items[reader->batch.count - 1];
	if (last->type == OP_CODE_UNLOADED)
		reader->earliest = last->time += PRECISION;
}

static bool batch_ends_in_load(const struct opdump_reader *reader)
{
	return reader->batch.count &&
	       reader->batch.items[reader->batch.count - 1].type == OP_CODE_LOADED;
}

// Reads records of one second. False if there are none.
static bool read_batch(struct opdump_reader *reader)
{
	uint64_t looked = op_now();
	op_u32_vector rivals = { 0 };
	struct record record;
	struct stat file;

	if (fstat(reader->fd, &file) || !follow_rewrite(reader, file.st_size))
		return false;
	reader->next = reader->batch.count = 0;
	reader->first_turn = ++reader->turn;
	bool found = peek(reader, file.st_size, &record);
	bool more = found;
	bool closed = false;
	uint64_t second = found ? record.second : 0;
	for (size_t i = 0; more && record.second == second && i < BATCH_LIMIT; i++) {
		if (!scan(reader, &record, &rivals))
			note_damage(reader);
		closed = record.type == CLOSE;
		reader->offset += record.size;
		more = peek(reader, file.st_size, &record);
	}
	if (found) {
		uint64_t written = to_monotonic(file.st_mtim.tv_sec, file.st_mtim.tv_nsec);
		uint64_t from = OP_MAX(to_monotonic(second, 0), reader->earliest);
		uint64_t to = OP_MAX(from, OP_MIN(to_monotonic(second, OP_SECOND), written));
		// Code that was still loaded at the close ran for some time before it.
		bool ran_on = closed && batch_ends_in_load(reader);

		spread_turns(reader, from, to, !more && to == written && !ran_on);
		op_vector_each(rival, &rivals)
			reader->loads.items[*rival].uncertain |= to - from > PRECISION;
	}
	if (reader->offset == (uint64_t)file.st_size)
		reader->earliest = OP_MAX(reader->earliest, looked);
	op_vector_cleanup(&rivals);
	return found;
}

static bool opdump_next(struct op_code_source *source, struct op_code_event *event)
{
	struct opdump_reader *reader = (struct opdump_reader *)source;

	while (reader->next == reader->batch.count)
		if (!read_batch(reader))
			return false;
	*event = reader->batch.items[reader->next++];
	return true;
}

// The file's method, or 0.
static uint64_t method_of(struct opdump_reader *reader, const char *file)
{
	size_t size = strlen(file);

	if (!size || size > FILE_NAME_LIMIT)
		return 0;
	if (op_intern_count(&reader->files) >= FILE_LIMIT)
		return op_intern_find(&reader->files, file, size);
	return op_intern_add(&reader->files, file, size);
}

static void add_lines(struct opdump_reader *reader, uint64_t offset, struct op_code *code)
{
	OP_VECTOR(struct op_line_entry) entries = { 0 };
	struct op_line_entry entry;
	struct record record;
	const char *file;
	uint64_t pointer;

	if (!read_record(reader, &reader->scratch, offset, READ_LIMIT, &record) ||
	    record.type != LINES)
		return;
	for (uint32_t count = begin_lines(&record.fields, &pointer);
	     count && next_line(&record.fields, &entry, &file); count--) {
		entry.method = method_of(reader, file);
		op_vector_push(&entries, entry);
	}
	op_line_table_build(code, entries.items, entries.count, &reader->methods, &reader->scopes);
	op_vector_cleanup(&entries);
	if (reader->methods.failed || reader->scopes.failed)
		op_out_of_memory();
	code->methods = op_buffer_bytes(&reader->methods);
	code->scopes = op_buffer_bytes(&reader->scopes);
}

static bool opdump_code(struct op_code_source *source, uint64_t cookie, struct op_code *code)
{
	struct opdump_reader *reader = (struct opdump_reader *)source;
	const struct load *load = &reader->loads.items[cookie];
	struct record record;

	if (!load->offset ||
	    !read_record(reader, &reader->code_record, load->offset, READ_LIMIT, &record) ||
	    record.type != LOAD)
		return false;
	struct op_cursor fixed = op_cursor_split(&record.fields, LOAD_SIZE - PREFIX_SIZE);
	*code = (struct op_code){ .time = load->time,
				  .flags = load->uncertain ? OP_CODE_UNCERTAIN : 0,
				  .address = op_cursor_u64(&fixed) };
	bool has_bytes = op_cursor_u64(&fixed);
	code->size = op_cursor_u32(&fixed);
	code->name = op_cursor_string(&record.fields);
	if (record.fields.failed) {
		reader->damage_offset = reader->damage_offset ?: load->offset;
		return false;
	}
	if (has_bytes && code->size <= OP_CODE_SIZE_LIMIT)
		code->bytes = op_cursor_take(&record.fields, code->size);
	if (load->lines_offset)
		add_lines(reader, load->lines_offset, code);
	return true;
}

static bool opdump_method(struct op_code_source *source, uint64_t id, struct op_method *method)
{
	struct opdump_reader *reader = (struct opdump_reader *)source;

	if (!id || id > op_intern_count(&reader->files))
		return false;
	*method = op_line_method(id, op_intern_get(&reader->files, id));
	return true;
}

static struct op_error *opdump_damage(struct op_code_source *source)
{
	struct opdump_reader *reader = (struct opdump_reader *)source;

	if (reader->too_large)
		return op_error_new("%s has more than %d MiB or %d loads: stopped reading it",
				    reader->name, OP_LOG_SIZE_LIMIT >> 20, LOAD_LIMIT);
	if (reader->damage_offset)
		return op_error_new("%s is damaged at byte %" PRIu64 ": some code is not named",
				    reader->name, reader->damage_offset);
	if (!reader->unfinished)
		return NULL;
	struct op_error *error =
		op_error_new("%s is cut short after byte %" PRIu64, reader->name, reader->offset);
	error->code = EAGAIN;
	return error;
}

static void opdump_free(struct op_code_source *source)
{
	struct opdump_reader *reader = (struct opdump_reader *)source;

	close(reader->fd);
	op_vector_cleanup(&reader->loads);
	op_vector_cleanup(&reader->batch);
	op_ranges_cleanup(&reader->owners);
	op_intern_cleanup(&reader->files);
	op_buffer_cleanup(&reader->code_record);
	op_buffer_cleanup(&reader->scratch);
	op_buffer_cleanup(&reader->methods);
	op_buffer_cleanup(&reader->scopes);
	free(reader->name);
	free(reader);
}

static const struct op_code_source_type opdump_type = {
	.next = opdump_next,
	.code = opdump_code,
	.method = opdump_method,
	.damage = opdump_damage,
	.free = opdump_free,
};

struct op_error *op_opdump_open(int fd, const char *name, uint64_t started,
				struct op_code_source **source)
{
	struct opdump_reader *reader = op_new(struct opdump_reader);

	*reader = (struct opdump_reader){ .source = { .type = &opdump_type, .secondary = true },
					  .name = op_strdup(name),
					  .fd = fd,
					  .earliest = started };
	struct op_error *error = read_header(reader, &reader->offset, &reader->opened);
	if (!error && to_monotonic(reader->opened, OP_SECOND + PRECISION) < started)
		error = op_error_sys(ESTALE, "%s is from an earlier process", name);
	if (error)
		opdump_free(&reader->source);
	else
		*source = &reader->source;
	return error;
}
