// The dump of any file, and of any records in a container with the right checksums.
#include "libop/session/code.h"
#include "libop/session/info.h"
#include "pp/inspect/dump.h"
#include "tests/fuzz/fuzz.h"

void fuzz_seeds(void)
{
	static const uint32_t jitdump[] = { 0x4a695444, 1, 40, 62, 0, 7, 1,  0, 0, 0, 2,  52,
					    5,		0, 16, 0,  1, 0, 16, 0, 3, 0, 'a' };
	op_auto(op_buffer) struct op_buffer records = { 0 };

	op_property_put(&records, "key", "line\nbreak");
	op_code_put(&records, &(struct op_code){ .id = 1, .name = "f" });
	fuzz_add_seed(records.data, records.size);
	fuzz_add_seed(jitdump, sizeof(jitdump));
	fuzz_add_text_seed("1000 20 name with spaces\r\n\n2000 10 last");
}

static struct op_error *check_lines(struct op_bytes lines)
{
	for (size_t i = 0; i < lines.size; i++)
		FUZZ_CHECK(lines.data[i] >= ' ' || lines.data[i] == '\n');
	FUZZ_CHECK(!lines.size || lines.data[lines.size - 1] == '\n');
	return NULL;
}

static void dump(int fd)
{
	for (int json = 0; json < 2; json++) {
		op_auto(op_error) struct op_error *damage = NULL;

		op_error_free(op_dump_file(fd, "file",
					   &(struct op_dump_output){ json, check_lines }, &damage));
	}
	close(fd);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	dump(fuzz_file(data, size));
	dump(fuzz_container_file(OP_FILE_SAMPLES, data, size));
	return 0;
}
