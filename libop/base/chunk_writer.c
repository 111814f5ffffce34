#include "libop/base/chunk_writer.h"

#include <errno.h>
#include <fcntl.h>
#include <zstd.h>

#include "libop/base/io.h"

// Machine code is most of what is written and gains little from more effort.
enum { USUAL_LEVEL = 1, CODE_LEVEL = -5, WORTH_COMPRESSING = 128 };

static void pack(struct op_chunk_writer *writer, const uint8_t *records, size_t size, int level)
{
	uint8_t *chunk = op_buffer_room(&writer->packed, OP_CHUNK_HEADER_SIZE + size);
	size_t stored = size;

	if (!writer->zstd)
		writer->zstd = ZSTD_createCCtx();
	if (!chunk || !writer->zstd)
		op_out_of_memory();
	// With no more room than the input, zstd fails whenever it would not pay.
	if (size >= WORTH_COMPRESSING)
		stored = ZSTD_compressCCtx(writer->zstd, chunk + OP_CHUNK_HEADER_SIZE, size - 1,
					   records, size, level);
	if (stored >= size || size > stored * OP_CHUNK_RATIO_LIMIT) {
		stored = size;
		memcpy(chunk + OP_CHUNK_HEADER_SIZE, records, size);
	}
	op_chunk_seal(chunk, stored, stored < size ? size : 0);
	writer->packed.size += OP_CHUNK_HEADER_SIZE + stored;
}

// How many bytes of whole records fit in one chunk.
static size_t chunk_length(const uint8_t *records, size_t size)
{
	struct op_cursor first = op_cursor_over(records, OP_CHUNK_LIMIT);
	struct op_record record;
	size_t length = 0;

	if (size <= OP_CHUNK_LIMIT)
		return size;
	while (op_record_next(&first, &record))
		length = OP_CHUNK_LIMIT - first.left;
	return length;
}

struct op_error *op_chunk_writer_append(struct op_chunk_writer *writer, int dir, const char *name,
					enum op_file_kind kind, struct op_buffer *records)
{
	if (records->failed)
		op_out_of_memory();
	if (!records->size)
		return NULL;
	op_auto_close int fd = openat(dir, name, O_WRONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0666);
	off_t end = fd < 0 ? -1 : lseek(fd, 0, SEEK_END);
	if (end < 0)
		return op_error_sys(errno, "cannot write %s", name);

	op_buffer_clear(&writer->packed);
	if (!end) {
		uint8_t header[OP_FILE_HEADER_SIZE];

		op_file_header_make(header, kind);
		op_buffer_add(&writer->packed, header, sizeof(header));
	}
	for (size_t done = 0, length; done < records->size; done += length) {
		length = chunk_length(records->data + done, records->size - done);
		if (!length)
			return op_error_new("a record for %s is larger than the limit of %d MiB",
					    name, OP_CHUNK_LIMIT >> 20);
		pack(writer, records->data + done, length,
		     kind == OP_FILE_CODE ? CODE_LEVEL : USUAL_LEVEL);
	}
	if (!op_write_all(fd, writer->packed.data, writer->packed.size)) {
		struct op_error *error = op_error_sys(errno, "cannot write %s", name);

		if (end ? ftruncate(fd, end) : unlinkat(dir, name, 0))
			error = op_error_remedy(error, "its last chunk is cut short");
		return error;
	}
	op_buffer_clear(records);
	return NULL;
}

void op_chunk_writer_cleanup(struct op_chunk_writer *writer)
{
	ZSTD_freeCCtx(op_take(&writer->zstd));
	op_buffer_cleanup(&writer->packed);
}
