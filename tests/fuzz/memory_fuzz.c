// The records of a memory file. Every series must be in order, and have an owner.
#include <fcntl.h>

#include "libop/session/memory_reader.h"
#include "libop/session/memory_writer.h"
#include "tests/fuzz/fuzz.h"

void fuzz_seeds(void)
{
	op_auto(op_memory_writer) struct op_memory_writer *writer = op_memory_writer_new(50);
	op_auto(op_buffer) struct op_buffer records = { 0 };

	for (uint32_t i = 1; i < 9; i++) {
		struct op_memory_owner info = { .kind = i % OP_OWNER_COUNT, .name = "app" };

		op_memory_writer_begin(writer, i * 50);
		uint32_t owner = op_memory_writer_owner(writer, &info);
		op_memory_writer_set(writer, owner, OP_MEASURE_REGION, OP_REGION_HEAP, i << 12);
		op_memory_writer_set(writer, owner, OP_MEASURE_SWAP, NULL,
				     i % 2 ? OP_MEMORY_GAP : i);
		if (i == 5)
			op_memory_writer_end(writer, owner);
		op_memory_writer_drain(writer, &records);
		fuzz_add_seed(records.data, records.size);
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	op_auto_close int fd = fuzz_container_file(OP_FILE_MEMORY, data, size);
	op_auto(op_memory_file) struct op_memory_file file = { 0 };

	FUZZ_CHECK(!op_memory_file_read(&file, AT_FDCWD, fuzz_path(fd).text));
	op_vector_each(series, &file.series) {
		FUZZ_CHECK(series->owner < file.owners.count && series->measure < OP_MEASURE_COUNT);
		op_vector_each(point, &series->points) {
			FUZZ_CHECK(point->time <= file.end);
			if (point == series->points.items)
				FUZZ_CHECK(op_memory_is_value(point->value));
			else
				FUZZ_CHECK(point[-1].time <= point->time &&
					   point[-1].value != point->value);
		}
	}
	return 0;
}
