// Takes its input both as the records of a code file, to be converted, and as a JIT object.
#include <elf.h>

#include "libop/base/file.h"
#include "pp/jitconv/object.h"
#include "pp/jitconv/writer.h"
#include "tests/fuzz/fuzz.h"
#include "tests/synthetic_code.h"

static int convert(const void *records, size_t size)
{
	op_auto(op_code_file) struct op_code_file file = { 0 };
	op_auto_close int source = fuzz_container_file(OP_FILE_CODE, records, size);
	op_auto(op_error) struct op_error *warning = NULL;
	int fd = fuzz_file("", 0);

	FUZZ_CHECK(!op_code_file_read(&file, AT_FDCWD, fuzz_path(source).text));
	FUZZ_CHECK(!op_jo_write(&file, EM_X86_64, fd, &warning));
	return fd;
}

static bool read_object(int fd)
{
	op_auto(op_buffer) struct op_buffer code = { 0 };
	op_auto(op_jo) struct op_jo *object = NULL;
	op_auto(op_error) struct op_error *error = op_jo_open(fd, "input", &object);

	op_jo_covers(fd, 0);
	if (error)
		return false;
	op_vector_each(entry, op_jo_table(object)) {
		const struct op_jo_entry *found =
			op_jo_find_address(object, entry->address, entry->time);

		FUZZ_CHECK(!found || entry->address - found->address < found->size);
		FUZZ_CHECK(op_jo_find_id(object, entry->id)->id == entry->id);
		FUZZ_CHECK(op_jo_name(object, entry));
		op_error_free(op_jo_read_code(object, entry, &code));
	}
	return true;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	op_auto_close int converted = convert(data, size);
	op_auto_close int raw = fuzz_file(data, size);

	FUZZ_CHECK(read_object(converted));
	read_object(raw);
	return 0;
}

void fuzz_seeds(void)
{
	const struct synthetic_shape shape = { 24, 8, 3, 2 };
	op_auto(op_buffer) struct op_buffer seed = { 0 };
	uint64_t random = 1;

	synthetic_method(&seed, 1);
	synthetic_method(&seed, 2);
	for (uint64_t id = 1; id <= 4; id++)
		synthetic_code(&seed, (struct op_code){ .id = id, .time = id, .address = id * 16 },
			       &shape, &random);
	fuzz_add_seed(seed.data, seed.size);

	op_auto_close int fd = convert(seed.data, seed.size);

	FUZZ_CHECK(!op_read_file(AT_FDCWD, fuzz_path(fd).text, 1 << 20, &seed));
	fuzz_add_seed(seed.data, seed.size);
}
