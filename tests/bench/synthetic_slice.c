// usage: synthetic_slice DIRECTORY COUNT SIZE METHODS_EACH
// Writes a slice with one code file, whose addresses come in random order and are often reused.
#include <err.h>

#include "libop/base/chunk_writer.h"
#include "libop/base/file.h"
#include "libop/session/info.h"
#include "libop/session/layout.h"
#include "tests/synthetic_code.h"

static void flush(int dir, const char *name, enum op_file_kind kind, struct op_buffer *records)
{
	op_auto(op_chunk_writer) struct op_chunk_writer writer = { 0 };
	struct op_error *error = op_chunk_writer_append(&writer, dir, name, kind, records);

	if (error)
		errx(1, "%s", error->message);
}

int main(int argc, char **argv)
{
	if (argc != 5)
		errx(1, "usage: synthetic_slice DIRECTORY COUNT SIZE METHODS_EACH");

	op_auto(op_buffer) struct op_buffer records = { 0 };
	op_auto_close int dir = open(argv[1], O_RDONLY | O_DIRECTORY);
	uint64_t count = strtoul(argv[2], NULL, 10);
	struct synthetic_shape shape = { strtoul(argv[3], NULL, 10), 48, strtoul(argv[4], NULL, 10),
					 8000 };
	uint64_t random = 1;

	op_property_put(&records, OP_PROPERTY_ARCH, "x86_64");
	flush(dir, OP_INFO_FILE, OP_FILE_INFO, &records);
	for (unsigned id = 1; id <= shape.method_count; id++)
		synthetic_method(&records, id);
	for (uint64_t id = 1; id <= count; id++) {
		uint64_t address = 0x7f0000000000 + random_below(&random, count * shape.size);

		synthetic_code(&records,
			       (struct op_code){ .id = id, .time = id, .address = address }, &shape,
			       &random);
		if (id == count || records.size > 1 << 20)
			flush(dir, "1-1-0" OP_CODE_SUFFIX, OP_FILE_CODE, &records);
	}
	return 0;
}
