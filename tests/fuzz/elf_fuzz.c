#include "libop/image/loaded.h"
#include "libop/image/namer.h"
#include "libop/image/sections.h"
#include "libop/session/names.h"
#include "tests/fuzz/fuzz.h"

enum { OFFSETS = 64 };

static bool read_bytes(void *context, uint64_t address, void *data, size_t size)
{
	struct op_cursor cursor = *(struct op_cursor *)context;

	op_cursor_take(&cursor, address);
	struct op_bytes bytes = op_cursor_take(&cursor, size);
	if (bytes.size)
		memcpy(data, bytes.data, size);
	return !cursor.failed;
}

// Takes the image. Whatever it holds, the records must be ones that a reader accepts.
static void name_offsets(struct op_elf *elf, size_t size)
{
	op_auto(op_namer) struct op_namer *namer = op_namer_new();
	op_auto(op_buffer) struct op_buffer records = { 0 };
	uint64_t offsets[OFFSETS];
	uint64_t address;
	struct op_symbol_info symbol;

	op_elf_find_export(elf, "time", &address);
	for (size_t i = 0; i < OFFSETS; i++)
		offsets[i] = size * i / OFFSETS;
	op_namer_add_elf(namer, 1, elf);
	op_auto(op_error) struct op_error *error =
		op_namer_name(namer, 1, offsets, OFFSETS, &records);
	FUZZ_CHECK(!error || *error->message);
	struct op_cursor cursor = op_cursor_over(records.data, records.size);
	for (struct op_record record; op_record_next(&cursor, &record);)
		FUZZ_CHECK(record.type != OP_RECORD_SYMBOL ||
			   op_symbol_info_get(record.fields, &symbol));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct op_cursor memory = op_cursor_over(data, size);
	struct op_elf *elf;
	op_auto(op_error) struct op_error *file_error =
		op_elf_open_fd(fuzz_file(data, size), "input", &elf);

	if (!file_error)
		name_offsets(elf, size);
	op_auto(op_error) struct op_error *memory_error = op_elf_open_loaded(
		(struct op_memory_reader){ read_bytes, &memory }, 0, "input", &elf);
	if (!memory_error)
		name_offsets(elf, size);
	return 0;
}

void fuzz_seeds(void)
{
	static uint8_t bytes[64 << 10];
	op_auto(op_elf) struct op_elf *vdso = NULL;

	FUZZ_CHECK(!op_elf_open_vdso(&vdso));
	fuzz_add_seed(bytes, op_elf_read_offset(vdso, 0, bytes, sizeof(bytes)));
}
