#include "libop/jit/jitdump_reader.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <sys/stat.h>

#include "libop/base/io.h"
#include "libop/base/text.h"
#include "libop/jit/jitdump_clock.h"
#include "libop/jit/jitdump_lines.h"
#include "libop/unwind/cpu.h"

enum { MAGIC = 0x4a695444, HEADER_SIZE = 40, PREFIX_SIZE = 16, COUNTER_TIMES = 1 };
enum { LOAD, MOVE, DEBUG_INFO, CLOSE, UNWINDING_INFO };
enum {
	NEWEST_VERSION = 2, // perf's specification says 2, and its code 1, of the same format
	GLANCE = 64, // this much of a record is needed until its code is sampled
	WINDOW_SIZE = 32 << 10,
	READ_LIMIT = OP_CODE_SIZE_LIMIT + (1 << 20),
	UNWINDING_LIMIT = 1 << 20,
	PREFACE_LIMIT = 16,
	OFFSET_BITS = 40,
};
#define V8_PADDING 0xdeadbeef
#define OFFSET_MASK ((UINT64_C(1) << OFFSET_BITS) - 1)

struct record {
	uint32_t type;
	uint32_t size;
	uint64_t time;
	struct op_cursor fields;
};

// A load's preface is the records of lines and unwinding before it. Its cookie is where that
// begins, with the file's edition above, so the reader keeps nothing for each load.
struct jitdump_reader {
	struct op_code_source source;
	char *name;
	int fd;
	uint8_t header[HEADER_SIZE];
	uint16_t edition; // counts the times that the file was written anew
	struct op_jitdump_writer writer;
	bool foreign; // of another CPU, whose instructions we cannot read
	bool counter_times;
	struct op_counter_clock clock;

	uint64_t file_size; // at the last look
	uint64_t offset; // of the next record, or 0 before the header
	uint64_t preface; // or 0
	unsigned preface_records;
	uint64_t damage_offset; // of the first bad record, or 0
	uint64_t forked; // if the source is inherited, when; later records are not the child's
	bool unknown_format;
	bool stopped;

	struct op_buffer window;
	uint64_t window_offset;
	struct op_buffer code_record;
	struct op_buffer lines_record;
	struct op_buffer layout;
	struct op_jitdump_lines lines;
};

bool op_is_jitdump_name(const char *name)
{
	return !fnmatch("jit-[0-9]*.dump", name, 0);
}

static struct op_cursor load_bytes(const struct jitdump_reader *reader, struct op_buffer *into,
				   uint64_t offset, size_t size)
{
	op_buffer_clear(into);
	if (!op_buffer_room(into, size))
		op_out_of_memory();
	ssize_t got = op_read_at(reader->fd, into->data, size, offset);
	into->size = OP_MAX(got, 0);
	return op_cursor_over(into->data, into->size);
}

// False unless the prefix is there. The fields are only those within GLANCE.
static bool glance(struct jitdump_reader *reader, uint64_t offset, struct record *record)
{
	if (offset < reader->window_offset ||
	    offset + GLANCE > reader->window_offset + reader->window.size) {
		load_bytes(reader, &reader->window, offset, WINDOW_SIZE);
		reader->window_offset = offset;
	}
	struct op_cursor bytes = op_cursor_over(reader->window.data, reader->window.size);

	op_cursor_take(&bytes, offset - reader->window_offset);
	record->type = op_jitdump_u32(reader->writer, &bytes);
	record->size = op_jitdump_u32(reader->writer, &bytes);
	record->time = op_jitdump_u64(reader->writer, &bytes);
	size_t wanted = OP_MIN(OP_MAX(record->size, PREFIX_SIZE), GLANCE) - PREFIX_SIZE;
	record->fields = op_cursor_split(&bytes, wanted);
	return !bytes.failed;
}

static void begin_edition(struct jitdump_reader *reader)
{
	struct op_cursor header = op_cursor_over(reader->header, HEADER_SIZE);
	uint32_t magic = op_cursor_u32(&header);
	struct op_jitdump_writer writer = { .swapped = magic == __builtin_bswap32(MAGIC) };
	uint32_t version = op_jitdump_u32(writer, &header);
	uint32_t size = op_jitdump_u32(writer, &header);
	uint32_t machine = op_jitdump_u32(writer, &header);

	writer.is_v8 = op_jitdump_u32(writer, &header) == V8_PADDING;
	op_cursor_take(&header, 12); // the pid, and a time on a clock that writers disagree about
	reader->counter_times = op_jitdump_u64(writer, &header) & COUNTER_TIMES;
	reader->writer = writer;
	reader->foreign = machine && machine != OP_HOST_CPU->elf_machine;
	reader->stopped = reader->unknown_format = (magic != MAGIC && !writer.swapped) ||
						   version > NEWEST_VERSION || size < HEADER_SIZE;
	reader->edition++;
	reader->offset = OP_MAX(size, HEADER_SIZE);
	reader->preface = 0;
}

// Notes how far the file has grown, and whether it was written anew.
static void look(struct jitdump_reader *reader)
{
	uint8_t header[HEADER_SIZE];
	struct stat file;

	if (fstat(reader->fd, &file))
		return;
	uint64_t size = OP_MIN((uint64_t)file.st_size, OFFSET_MASK);
	if (size == reader->file_size)
		return;
	if (size < reader->file_size)
		reader->offset = 0;
	reader->file_size = size;
	reader->window.size = 0;
	if (op_read_at(reader->fd, header, HEADER_SIZE, 0) != HEADER_SIZE)
		return;
	if (!reader->offset || memcmp(header, reader->header, HEADER_SIZE)) {
		memcpy(reader->header, header, HEADER_SIZE);
		begin_edition(reader);
	}
	if (reader->counter_times && !reader->stopped)
		op_counter_clock_set(&reader->clock);
}

static uint64_t time_of(const struct jitdump_reader *reader, const struct record *record)
{
	return reader->counter_times ? op_counter_clock_time(&reader->clock, record->time) :
				       record->time;
}

static void note_damage(struct jitdump_reader *reader, uint64_t offset)
{
	reader->damage_offset = reader->damage_offset ?: offset;
}

// False unless the next record is whole.
static bool peek(struct jitdump_reader *reader, struct record *record)
{
	if (reader->stopped || !reader->offset || reader->offset >= reader->file_size ||
	    !glance(reader, reader->offset, record))
		return false;
	if (record->size < PREFIX_SIZE) {
		// Nothing marks where the next record starts.
		note_damage(reader, reader->offset);
		reader->stopped = true;
		return false;
	}
	if (reader->source.inherited && time_of(reader, record) > reader->forked)
		reader->stopped = true;
	return !reader->stopped && record->size <= reader->file_size - reader->offset;
}

// False if the load or move is of no code.
static bool make_event(struct jitdump_reader *reader, struct record *record,
		       struct op_code_event *event)
{
	struct op_cursor *fields = &record->fields;
	bool moves = record->type == MOVE;

	op_cursor_take(fields, 16); // pid, tid, and a vma that some writers leave 0
	*event = (struct op_code_event){ .type = moves ? OP_CODE_MOVED : OP_CODE_LOADED,
					 .time = time_of(reader, record),
					 .address = op_jitdump_u64(reader->writer, fields) };
	if (moves)
		event->new_address = op_jitdump_u64(reader->writer, fields);
	uint64_t size = op_jitdump_u64(reader->writer, fields);
	if (fields->failed || size > UINT32_MAX || event->address + size < size) {
		note_damage(reader, reader->offset);
		return false;
	}
	event->size = size;
	if (!moves)
		event->cookie = (uint64_t)reader->edition << OFFSET_BITS |
				(reader->preface ?: reader->offset);
	return size || moves;
}

static bool jitdump_next(struct op_code_source *source, struct op_code_event *event)
{
	struct jitdump_reader *reader = (struct jitdump_reader *)source;
	struct record record;

	for (bool found = false; !found; reader->offset += record.size) {
		if (!peek(reader, &record)) {
			look(reader);
			if (!peek(reader, &record))
				return false;
		}
		if (record.type == LOAD || record.type == MOVE)
			found = make_event(reader, &record, event);
		if (record.type == LOAD || ++reader->preface_records >= PREFACE_LIMIT)
			reader->preface = 0;
		if (!reader->preface &&
		    (record.type == DEBUG_INFO || record.type == UNWINDING_INFO)) {
			reader->preface = reader->offset;
			reader->preface_records = 0;
		}
	}
	return true;
}

static struct op_cursor load_fields(const struct jitdump_reader *reader, struct op_buffer *into,
				    uint64_t offset, const struct record *record)
{
	return load_bytes(reader, into, offset + PREFIX_SIZE,
			  OP_MIN(record->size - PREFIX_SIZE, READ_LIMIT));
}

// The specification puts the index before the frames, but perf and its writers put it after.
static void keep_unwinding(struct jitdump_reader *reader, struct op_cursor fields)
{
	static const uint8_t index_start[] = { 0x01, 0x1b }; // no entry's length is odd
	uint64_t size = op_jitdump_u64(reader->writer, &fields);
	uint64_t index_size = op_jitdump_u64(reader->writer, &fields);

	op_cursor_take(&fields, 8);
	struct op_bytes data = op_cursor_take(&fields, size);
	op_buffer_clear(&reader->layout);
	if (fields.failed || index_size >= size || size > UNWINDING_LIMIT)
		return;
	bool index_first =
		size >= sizeof(index_start) && !memcmp(data.data, index_start, sizeof(index_start));
	op_buffer_varint(&reader->layout, OP_LAYOUT_EH_FRAME);
	op_buffer_add(&reader->layout, data.data + (index_first ? index_size : 0),
		      size - index_size);
	if (reader->layout.failed)
		op_out_of_memory();
}

static bool read_load(struct jitdump_reader *reader, uint64_t offset, const struct record *record,
		      struct op_cursor lines, struct op_code *code)
{
	struct op_cursor fields = load_fields(reader, &reader->code_record, offset, record);
	bool whole = fields.left == record->size - PREFIX_SIZE;

	op_cursor_take(&fields, 8);
	bool from_llvm = !op_jitdump_u64(reader->writer, &fields);
	*code = (struct op_code){ .time = time_of(reader, record),
				  .address = op_jitdump_u64(reader->writer, &fields) };
	code->size = op_jitdump_u64(reader->writer, &fields);
	op_cursor_take(&fields, 8);
	code->name = op_cursor_string(&fields);
	if (fields.failed) {
		note_damage(reader, offset);
		return false;
	}
	if (op_after_prefix(code->name, "py::"))
		code->kind = OP_CODE_TRAMPOLINE;
	if (!reader->foreign) {
		// Padding may follow the name, so the code is what ends the record.
		if (whole && code->size <= OP_MIN(fields.left, OP_CODE_SIZE_LIMIT))
			code->bytes = (struct op_bytes){ fields.at + fields.left - code->size,
							 code->size };
		code->layout = op_buffer_bytes(&reader->layout);
	}
	op_jitdump_lines_add(&reader->lines, reader->writer, from_llvm, lines, code);
	return true;
}

static bool jitdump_code(struct op_code_source *source, uint64_t cookie, struct op_code *code)
{
	struct jitdump_reader *reader = (struct jitdump_reader *)source;
	uint64_t offset = cookie & OFFSET_MASK;
	struct op_cursor lines = { 0 };
	struct record record;

	if (cookie >> OFFSET_BITS != reader->edition)
		return false;
	op_buffer_clear(&reader->layout);
	for (int i = 0; i <= PREFACE_LIMIT; i++, offset += record.size) {
		if (!glance(reader, offset, &record) || record.size < PREFIX_SIZE)
			break;
		if (record.type == LOAD)
			return read_load(reader, offset, &record, lines, code);
		if (record.type == DEBUG_INFO)
			lines = load_fields(reader, &reader->lines_record, offset, &record);
		if (record.type == UNWINDING_INFO)
			keep_unwinding(reader,
				       load_fields(reader, &reader->code_record, offset, &record));
	}
	return false;
}

static bool jitdump_method(struct op_code_source *source, uint64_t id, struct op_method *method)
{
	return op_jitdump_lines_method(&((struct jitdump_reader *)source)->lines, id, method);
}

static struct op_code_source *jitdump_inherit(struct op_code_source *source, uint64_t time)
{
	const struct jitdump_reader *parent = (struct jitdump_reader *)source;
	int fd = fcntl(parent->fd, F_DUPFD_CLOEXEC, 0);

	if (fd < 0)
		return NULL;
	struct op_code_source *child = op_jitdump_open(fd, parent->name);
	child->inherited = true;
	child->clock_offset = source->clock_offset;
	((struct jitdump_reader *)child)->forked = source->inherited ? parent->forked : time;
	return child;
}

static struct op_error *jitdump_damage(struct op_code_source *source)
{
	struct jitdump_reader *reader = (struct jitdump_reader *)source;

	if (source->inherited)
		return NULL; // the parent's reader tells of it
	if (reader->unknown_format)
		return op_error_new("%s is not a jitdump of version 1 or 2: its code is not named",
				    reader->name);
	if (reader->damage_offset)
		return op_error_new("%s is damaged at byte %" PRIu64 ": some code is not named",
				    reader->name, reader->damage_offset);
	if (reader->offset >= reader->file_size)
		return NULL;
	struct op_error *error = op_error_new("%s is cut short after byte %" PRIu64
					      ": the newest code may not be named",
					      reader->name, reader->offset);
	error->code = EAGAIN;
	return error;
}

static void jitdump_free(struct op_code_source *source)
{
	struct jitdump_reader *reader = (struct jitdump_reader *)source;

	close(reader->fd);
	op_buffer_cleanup(&reader->window);
	op_buffer_cleanup(&reader->code_record);
	op_buffer_cleanup(&reader->lines_record);
	op_buffer_cleanup(&reader->layout);
	op_jitdump_lines_cleanup(&reader->lines);
	free(reader->name);
	free(reader);
}

struct op_code_source *op_jitdump_open(int fd, const char *name)
{
	static const struct op_code_source_type type = { .next = jitdump_next,
							 .code = jitdump_code,
							 .method = jitdump_method,
							 .inherit = jitdump_inherit,
							 .damage = jitdump_damage,
							 .free = jitdump_free };
	struct jitdump_reader *reader = op_new(struct jitdump_reader);

	*reader = (struct jitdump_reader){ .source = { .type = &type },
					   .name = op_strdup(name),
					   .fd = fd };
	return &reader->source;
}
