#include "tests/fuzz/fuzz.h"

#include <stdio.h>
#include <sys/mman.h>

#include "libop/base/io.h"

void fuzz_fail(const char *file, int line, const char *condition)
{
	fprintf(stderr, "%s:%d: check failed: %s\n", file, line, condition);
	abort();
}

int fuzz_file(const void *data, size_t size)
{
	int fd = memfd_create("fuzz", MFD_CLOEXEC);

	FUZZ_CHECK(fd >= 0 && op_write_all(fd, data, size) && lseek(fd, 0, SEEK_SET) == 0);
	return fd;
}

void fuzz_put_header(struct op_buffer *out, enum op_file_kind kind)
{
	uint8_t header[OP_FILE_HEADER_SIZE];

	op_file_header_make(header, kind);
	op_buffer_add(out, header, sizeof(header));
}

void fuzz_put_chunk(struct op_buffer *out, const void *records, size_t size)
{
	static const uint8_t blank[OP_CHUNK_HEADER_SIZE];
	size_t start = out->size;

	op_buffer_add(out, blank, sizeof(blank));
	op_buffer_add(out, records, size);
	FUZZ_CHECK(!out->failed);
	op_chunk_seal(out->data + start, size, 0);
}

int fuzz_container_file(enum op_file_kind kind, const void *records, size_t size)
{
	op_auto(op_buffer) struct op_buffer file = { 0 };

	fuzz_put_header(&file, kind);
	fuzz_put_chunk(&file, records, size);
	return fuzz_file(file.data, file.size);
}

struct fuzz_path fuzz_path(int fd)
{
	struct fuzz_path path;

	snprintf(path.text, sizeof(path.text), "/proc/self/fd/%d", fd);
	return path;
}
