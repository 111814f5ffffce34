#include "libop/base/chunk_reader.h"

#include <errno.h>
#include <inttypes.h>
#include <zstd.h>

#include "libop/base/file.h"
#include "libop/base/hash.h"
#include "libop/base/io.h"

enum { READ_AHEAD = 64 << 10 };

// The `size` bytes at the reader's offset, or NULL if the file is too short. Files are read, not
// mapped, because their owner may shrink them.
static const uint8_t *peek(struct op_chunk_reader *reader, size_t size)
{
	struct op_buffer *window = &reader->window;
	uint64_t skip = reader->offset - reader->window_offset;

	if (reader->offset >= reader->window_offset && skip + size <= window->size)
		return window->data + skip;
	size_t wanted = OP_MAX(size, reader->read_ahead);
	op_buffer_clear(window);
	if (!op_buffer_room(window, wanted))
		op_out_of_memory();
	ssize_t got = op_read_at(reader->fd, window->data, wanted, reader->offset);
	window->size = OP_MAX(got, 0);
	reader->window_offset = reader->offset;
	if (window->size >= size)
		return window->data;
	// A writer that ran out of room takes its partial chunk back, so keep none of it.
	reader->cut = got != 0;
	window->size = 0;
	return NULL;
}

static void note_damage(struct op_chunk_reader *reader, uint64_t offset)
{
	if (!reader->skipping && !reader->damaged++)
		reader->first_damage = offset;
	reader->skipping = true;
}

static struct op_error *unfinished(struct op_error *error)
{
	error->code = EAGAIN;
	return error;
}

struct op_error *op_chunk_reader_init(struct op_chunk_reader *reader, int fd, const char *name,
				      enum op_file_kind kind)
{
	uint8_t start[OP_FILE_HEADER_SIZE + OP_CHUNK_HEADER_SIZE] = { 0 };
	struct op_chunk_header first;
	unsigned found;
	unsigned version;

	*reader = (struct op_chunk_reader){
		.fd = fd, .kind = kind, .offset = OP_FILE_HEADER_SIZE, .read_ahead = READ_AHEAD
	};
	ssize_t got = op_read_at(fd, start, sizeof(start), 0);
	if (got < 0)
		return op_error_sys(errno, "cannot read %s", name);
	if (got < OP_FILE_HEADER_SIZE)
		return unfinished(
			op_error_new("%s is cut short: it has only %zd bytes", name, got));
	if (!op_file_header_parse(start, &found, &version)) {
		if (!op_chunk_header_parse(start + OP_FILE_HEADER_SIZE, &first))
			return op_error_new("%s is damaged, or is not an opscope file", name);
		note_damage(reader, 0);
		return NULL;
	}
	if (version > OP_FORMAT_VERSION)
		return op_error_new("%s has format version %u, and this opscope reads up to %d; "
				    "upgrade opscope",
				    name, version, OP_FORMAT_VERSION);
	if (kind != OP_FILE_ANY && found != kind)
		return op_error_new("%s is another kind of opscope file than its name says", name);
	reader->kind = found;
	return NULL;
}

void op_chunk_reader_cleanup(struct op_chunk_reader *reader)
{
	op_buffer_cleanup(&reader->window);
	op_buffer_cleanup(&reader->expanded);
	ZSTD_freeDCtx(op_take(&reader->zstd));
}

static bool unpack(struct op_chunk_reader *reader, const struct op_chunk_header *header,
		   const uint8_t *stored, struct op_cursor *records)
{
	if ((uint32_t)op_hash(stored, header->stored_size) != header->checksum)
		return false;
	if (!header->expanded_size) {
		*records = op_cursor_over(stored, header->stored_size);
		return true;
	}
	// A log's records are found again by their offsets in the file.
	if (reader->kind == OP_FILE_LOG)
		return false;
	if (!reader->zstd)
		reader->zstd = ZSTD_createDCtx();
	uint8_t *room = op_buffer_room(&reader->expanded, header->expanded_size);
	if (!room || !reader->zstd)
		op_out_of_memory();
	*records = op_cursor_over(room, header->expanded_size);
	return ZSTD_decompressDCtx(reader->zstd, room, header->expanded_size, stored,
				   header->stored_size) == header->expanded_size;
}

// Moves to the next byte in the window that could start a chunk.
static void resynchronise(struct op_chunk_reader *reader, const uint8_t *at)
{
	size_t left = reader->window.data + reader->window.size - at;
	const uint8_t *next = memchr(at + 1, (uint8_t)OP_CHUNK_MAGIC[0], left - 1);

	note_damage(reader, reader->offset);
	reader->offset += next ? (size_t)(next - at) : left;
}

bool op_chunk_reader_next(struct op_chunk_reader *reader, struct op_cursor *records)
{
	struct op_chunk_header header;
	const uint8_t *at;

	reader->cut = false;
	while ((at = peek(reader, OP_CHUNK_HEADER_SIZE))) {
		bool intact = op_chunk_header_parse(at, &header);

		if (!intact || !op_chunk_is_within_limits(&header)) {
			reader->past_limit |= intact;
			resynchronise(reader, at);
			continue;
		}
		at = peek(reader, OP_CHUNK_HEADER_SIZE + header.stored_size);
		if (!at)
			return false;
		reader->chunk_offset = reader->offset;
		reader->offset += OP_CHUNK_HEADER_SIZE + header.stored_size;
		if (unpack(reader, &header, at + OP_CHUNK_HEADER_SIZE, records)) {
			reader->skipping = false;
			return true;
		}
		note_damage(reader, reader->chunk_offset);
	}
	return false;
}

bool op_chunk_reader_record(struct op_chunk_reader *reader, struct op_record *record)
{
	while (!op_record_next(&reader->records, record)) {
		if (reader->records.failed)
			note_damage(reader, reader->chunk_offset);
		reader->records = (struct op_cursor){ 0 };
		if (!op_chunk_reader_next(reader, &reader->records)) {
			reader->records = (struct op_cursor){ 0 };
			return false;
		}
	}
	return true;
}

void op_chunk_reader_reject(struct op_chunk_reader *reader)
{
	if (!reader->damaged++)
		reader->first_damage = reader->chunk_offset;
}

struct op_error *op_chunk_reader_damage(const struct op_chunk_reader *reader, const char *name)
{
	if (reader->past_limit)
		return op_error_new("%s has a chunk past the limit of %d MiB, or of %d times its "
				    "stored size: skipped it, and read the rest",
				    name, OP_CHUNK_LIMIT >> 20, OP_CHUNK_RATIO_LIMIT);
	if (reader->damaged)
		return op_error_new("%s is damaged: skipped %" PRIu32 " part%s, from byte %" PRIu64
				    " on, and read the rest",
				    name, reader->damaged, reader->damaged == 1 ? "" : "s",
				    reader->first_damage);
	if (!reader->cut)
		return NULL;
	return unfinished(
		op_error_new("%s is cut short: read all that is whole, up to byte %" PRIu64, name,
			     reader->offset));
}

struct op_error *op_records_visit(int dir, const char *name, enum op_file_kind kind,
				  void (*visit)(void *self, const struct op_record *record),
				  void *self)
{
	op_auto(op_chunk_reader) struct op_chunk_reader reader = { 0 };
	op_auto_close int fd = -1;

	OP_TRY(op_open_regular(dir, name, 0, &fd, NULL));
	OP_TRY(op_chunk_reader_init(&reader, fd, name, kind));
	for (struct op_record record; op_chunk_reader_record(&reader, &record);)
		visit(self, &record);
	return NULL;
}
