// The container: as a whole file, and as the payload of a compressed chunk with good checksums.
#include <zstd.h>

#include "libop/base/chunk_reader.h"
#include "libop/session/info.h"
#include "tests/fuzz/fuzz.h"

enum { EXPANDED_SIZE = 100 };

void fuzz_seeds(void)
{
	static const uint8_t empty_records[EXPANDED_SIZE];
	op_auto(op_buffer) struct op_buffer records = { 0 };
	op_auto(op_buffer) struct op_buffer file = { 0 };
	uint8_t packed[EXPANDED_SIZE];

	fuzz_put_header(&file, OP_FILE_INFO);
	for (int i = 0; i < 3; i++) {
		op_property_put(&records, "key", "value");
		fuzz_put_chunk(&file, records.data, records.size);
	}
	fuzz_add_seed(file.data, file.size);
	fuzz_add_seed(packed,
		      ZSTD_compress(packed, sizeof(packed), empty_records, EXPANDED_SIZE, 1));
}

static void read_file(const uint8_t *data, size_t size)
{
	op_auto(op_chunk_reader) struct op_chunk_reader reader = { 0 };
	op_auto_close int fd = fuzz_file(data, size);
	op_auto(op_error) struct op_error *error =
		op_chunk_reader_init(&reader, fd, "input", OP_FILE_ANY);
	struct op_record record;

	if (error)
		return;
	while (op_chunk_reader_record(&reader, &record))
		op_cursor_string(&record.fields);
	error = op_chunk_reader_damage(&reader, "input");
	FUZZ_CHECK(error ? reader.offset <= size : reader.offset == size);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	op_auto(op_buffer) struct op_buffer file = { 0 };

	read_file(data, size);
	fuzz_put_header(&file, OP_FILE_INFO);
	fuzz_put_chunk(&file, data, size);
	op_chunk_seal(file.data + OP_FILE_HEADER_SIZE, size, EXPANDED_SIZE);
	read_file(file.data, file.size);
	return 0;
}
