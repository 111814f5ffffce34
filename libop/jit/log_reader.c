#include "libop/jit/log_reader.h"

#include <fcntl.h>

#include "libop/base/chunk_reader.h"
#include "libop/base/io.h"
#include "libop/base/map.h"
#include "libop/base/text.h"
#include "libop/base/units.h"
#include "libop/jit/log_format.h"

enum { USUAL_INDEX_LIMIT = 1 << 22 }; // entries in the three maps together
// First guesses at a record's size, which usually save a second read.
enum { CODE_GUESS = 4096, SMALL_GUESS = 512 };

// A cookie is the file offset of a CODE record. One about sampling has the type below the offset.
enum { TYPE_BITS = 8 };

struct log_reader {
	struct op_code_source source;
	char *name;
	struct op_chunk_reader chunks;
	struct op_cursor records; // the rest of the current chunk
	uint64_t began; // when this segment took over from the one before, or 0
	bool following; // the last call of next() gave an event
	bool full; // the writer had no more room
	bool oversized; // larger than any writer makes it

	struct op_map method_offsets; // by id
	struct op_map live_cookies; // by address
	struct op_map scopes_offsets; // by cookie

	struct op_buffer code_record;
	struct op_buffer scopes_record;
	struct op_buffer method_record;
	struct op_buffer sampling_record;
};

bool op_is_log_name(const char *name)
{
	for (int number = 0; number < 2; number++) {
		size_t digits = strspn(name, "0123456789");

		if (!digits || name[digits] != '-')
			return false;
		name += digits + 1;
	}
	size_t unique = strspn(name, "0123456789abcdef");
	return unique && op_equal(name + unique, OP_LOG_SUFFIX);
}

bool op_log_is_continued_by(const char *name, const char *later)
{
	size_t shared = strrchr(name, '-') + 1 - name + OP_LOG_FAMILY_DIGITS;

	return !strncmp(name, later, shared) && strcmp(name, later) < 0;
}

static bool next_record(struct log_reader *reader, struct op_record *record, uint64_t *offset)
{
	for (;;) {
		*offset = reader->chunks.offset - reader->records.left;
		if (op_record_next(&reader->records, record))
			return true;
		if (reader->records.failed)
			op_chunk_reader_reject(&reader->chunks);

		struct op_cursor chunk;
		reader->records = (struct op_cursor){ 0 };
		if (!op_chunk_reader_next(&reader->chunks, &chunk))
			return false;
		reader->records = chunk;
	}
}

static void index_method(struct log_reader *reader, struct op_cursor fields, uint64_t offset)
{
	struct op_method method;

	if (op_method_get(fields, &method))
		op_map_put(&reader->method_offsets, method.id, offset);
	else
		op_chunk_reader_reject(&reader->chunks);
}

static bool to_load_event(struct log_reader *reader, struct op_cursor fields, uint64_t offset,
			  struct op_code_event *event)
{
	struct op_code code;

	if (!op_code_get(fields, &code)) {
		op_chunk_reader_reject(&reader->chunks);
		return false;
	}
	op_map_put(&reader->live_cookies, code.address, offset);
	*event = (struct op_code_event){ .type = OP_CODE_LOADED,
					 .time = OP_MAX(code.time, reader->began),
					 .address = code.address,
					 .size = code.size,
					 .flags = code.flags,
					 .cookie = offset };
	return code.size > 0;
}

static bool to_other_event(struct log_reader *reader, const struct op_log_record *record,
			   uint64_t offset, struct op_code_event *event)
{
	uint64_t cookie = op_map_get(&reader->live_cookies, record->address);

	*event = (struct op_code_event){ .time = record->time,
					 .address = record->address,
					 .new_address = record->new_address,
					 .tid = record->task,
					 .text = record->text };
	switch (record->type) {
	case OP_RECORD_LOG_OPEN:
		reader->began = record->segment ? record->time : 0;
		reader->source.secondary = op_after_prefix(record->text, OP_LOG_OPAGENT_WRITER);
		return false;
	case OP_RECORD_UNLOAD:
		op_map_put(&reader->live_cookies, record->address, 0);
		event->type = OP_CODE_UNLOADED;
		return true;
	case OP_RECORD_MOVE:
		op_map_put(&reader->live_cookies, record->address, 0);
		op_map_put(&reader->live_cookies, record->new_address, cookie);
		event->type = OP_CODE_MOVED;
		return true;
	case OP_RECORD_SCOPES:
		if (cookie)
			op_map_put(&reader->scopes_offsets, cookie, offset);
		return false;
	case OP_RECORD_THREAD_NAME:
		event->type = OP_CODE_THREAD_NAMED;
		return true;
	case OP_RECORD_SAMPLING:
	case OP_RECORD_SAMPLE:
	case OP_RECORD_DROPPED:
		event->type = OP_CODE_SAMPLING;
		event->cookie = offset << TYPE_BITS | record->type;
		return true;
	case OP_RECORD_EXITING:
		event->type = OP_CODE_EXITING;
		return true;
	case OP_RECORD_LOG_CLOSE:
		reader->full = record->reason == OP_LOG_FULL;
		event->type =
			record->reason == OP_LOG_CONTINUED ? OP_CODE_CONTINUED : OP_CODE_CLOSED;
		return true;
	default:
		return false;
	}
}

// False if the record makes no event.
static bool to_event(struct log_reader *reader, struct op_record record, uint64_t offset,
		     struct op_code_event *event)
{
	struct op_log_record other;

	if (record.type == OP_RECORD_CODE)
		return to_load_event(reader, record.fields, offset, event);
	if (record.type == OP_RECORD_METHOD)
		index_method(reader, record.fields, offset);
	else if (op_log_record_get(record, &other))
		return to_other_event(reader, &other, offset, event);
	else
		op_chunk_reader_reject(&reader->chunks);
	return false;
}

// Searching a huge sparse file for the next chunk would stall the collector.
static bool is_oversized(const struct log_reader *reader)
{
	return lseek(reader->chunks.fd, 0, SEEK_END) > OP_LOG_SIZE_LIMIT;
}

static bool log_next(struct op_code_source *source, struct op_code_event *event)
{
	struct log_reader *reader = (struct log_reader *)source;
	struct op_record record;
	uint64_t offset;

	if (!reader->following)
		reader->oversized = is_oversized(reader);
	reader->following = false;
	while (!reader->oversized && source->indexed <= source->index_limit && !reader->following &&
	       next_record(reader, &record, &offset)) {
		reader->following = to_event(reader, record, offset, event);
		source->indexed = reader->method_offsets.count + reader->live_cookies.count +
				  reader->scopes_offsets.count;
	}
	return reader->following;
}

static struct op_cursor read_bytes(const struct log_reader *reader, struct op_buffer *into,
				   uint64_t offset, size_t size)
{
	uint8_t *room = op_buffer_room(into, size);

	if (!room)
		op_out_of_memory();
	ssize_t got = op_read_at(reader->chunks.fd, room, size, offset);
	return op_cursor_over(room, OP_MAX(got, 0));
}

// Reads a record that next() has passed. The file's owner may have changed it since.
static bool reread(const struct log_reader *reader, struct op_buffer *into, uint64_t offset,
		   enum op_record_type type, struct op_record *record)
{
	size_t guess =
		type == OP_RECORD_CODE || type == OP_RECORD_SCOPES ? CODE_GUESS : SMALL_GUESS;

	if (!offset)
		return false;
	struct op_cursor start = read_bytes(reader, into, offset, guess);
	record->type = op_cursor_varint32(&start);
	size_t size = op_cursor_bounded(&start, OP_CHUNK_LIMIT);
	if (start.failed || record->type != type)
		return false;
	if (size > start.left)
		start = read_bytes(reader, into, offset + (start.at - into->data), size);
	record->fields = op_cursor_split(&start, size);
	return !start.failed;
}

static bool log_code(struct op_code_source *source, uint64_t cookie, struct op_code *code)
{
	struct log_reader *reader = (struct log_reader *)source;
	struct op_log_record scopes;
	struct op_record record;

	if (!reread(reader, &reader->code_record, cookie, OP_RECORD_CODE, &record) ||
	    !op_code_get(record.fields, code))
		return false;
	if (reread(reader, &reader->scopes_record, op_map_get(&reader->scopes_offsets, cookie),
		   OP_RECORD_SCOPES, &record) &&
	    op_log_record_get(record, &scopes)) {
		code->methods = scopes.methods;
		code->scopes = scopes.data;
	}
	return true;
}

static bool log_method(struct op_code_source *source, uint64_t id, struct op_method *method)
{
	struct log_reader *reader = (struct log_reader *)source;
	struct op_record record;

	return reread(reader, &reader->method_record, op_map_get(&reader->method_offsets, id),
		      OP_RECORD_METHOD, &record) &&
	       op_method_get(record.fields, method) && method->id == id;
}

static bool log_sampling(struct op_code_source *source, uint64_t cookie,
			 struct op_log_record *sampling)
{
	struct log_reader *reader = (struct log_reader *)source;
	struct op_record record;

	return reread(reader, &reader->sampling_record, cookie >> TYPE_BITS,
		      cookie % (1 << TYPE_BITS), &record) &&
	       op_log_record_get(record, sampling);
}

static void log_release(struct op_code_source *source)
{
	op_log_lock(((struct log_reader *)source)->chunks.fd, OP_LOG_LOCK_EXIT, F_UNLCK);
}

static struct op_error *log_damage(struct op_code_source *source)
{
	struct log_reader *reader = (struct log_reader *)source;

	if (reader->oversized)
		return op_error_new(
			"%s is larger than the %s that a log may have: stopped reading it",
			reader->name, op_format_size(OP_LOG_SIZE_LIMIT).text);
	if (source->indexed > source->index_limit)
		return op_error_new(
			"%s passed the limit of %zu methods, pieces of code and inlining "
			"records: stopped reading it",
			reader->name, source->index_limit);
	if (reader->full)
		return op_error_new(
			"%s reached its size limit or filled its disk: later code is named only if the JVM can be read",
			reader->name);
	return op_chunk_reader_damage(&reader->chunks, reader->name);
}

static void log_free(struct op_code_source *source)
{
	struct log_reader *reader = (struct log_reader *)source;

	// Closing is not enough while a child of ours has a copy of the descriptor.
	log_release(source);
	op_log_lock(reader->chunks.fd, OP_LOG_LOCK_READING, F_UNLCK);
	close(reader->chunks.fd);
	op_chunk_reader_cleanup(&reader->chunks);
	op_map_cleanup(&reader->method_offsets);
	op_map_cleanup(&reader->live_cookies);
	op_map_cleanup(&reader->scopes_offsets);
	op_buffer_cleanup(&reader->code_record);
	op_buffer_cleanup(&reader->scopes_record);
	op_buffer_cleanup(&reader->method_record);
	op_buffer_cleanup(&reader->sampling_record);
	free(reader->name);
	free(reader);
}

static const struct op_code_source_type log_type = {
	.next = log_next,
	.code = log_code,
	.method = log_method,
	.sampling = log_sampling,
	.release = log_release,
	.damage = log_damage,
	.free = log_free,
};

struct op_error *op_log_open(int fd, const char *name, struct op_code_source **source)
{
	struct log_reader *reader = op_new(struct log_reader);

	reader->source.type = &log_type;
	reader->source.index_limit = USUAL_INDEX_LIMIT;
	reader->name = op_strdup(name);
	struct op_error *error = op_chunk_reader_init(&reader->chunks, fd, name, OP_FILE_LOG);
	if (error) {
		log_free(&reader->source);
		return error;
	}
	// Where the file system has no such locks, the log can still be read.
	op_log_lock(fd, OP_LOG_LOCK_READING, F_RDLCK);
	op_log_lock(fd, OP_LOG_LOCK_EXIT, F_RDLCK);
	*source = &reader->source;
	return NULL;
}
