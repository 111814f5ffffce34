#include "libop/jit/opdump_reader.h"
#include "tests/fuzz/code_source.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	op_auto(op_code_source) struct op_code_source *source = NULL;
	op_auto(op_error) struct op_error *error =
		op_opdump_open(fuzz_file(data, size), "input", 0, &source);
	struct op_code_event event;

	if (error)
		return 0;
	for (uint64_t time = 1; source->type->next(source, &event); time = event.time) {
		FUZZ_CHECK(event.time >= time);
		if (event.type == OP_CODE_LOADED)
			fuzz_check_code(source, &event, &(struct op_code){ 0 });
	}
	op_error_free(source->type->damage(source));
	return 0;
}

void fuzz_seeds(void)
{
	static const uint32_t header[] = { 0x4f74496a, 1, 40, 0, 0, 0, 1, 0, 'e', 0 };
	static const uint32_t load[] = { 0, 48, 1, 0, 64, 0, 8, 0, 4, 0, 'n', 0x11223344 };
	static const uint32_t lines[] = { 3, 48, 1, 0, 8, 0, 1, 0, 65, 0, 7, 'f' };
	static const uint32_t unload[] = { 1, 24, 2, 0, 64, 0 };
	op_auto(op_buffer) struct op_buffer file = { 0 };

	op_buffer_add(&file, header, sizeof(header));
	for (int i = 0; i < 2; i++) {
		op_buffer_add(&file, load, sizeof(load));
		op_buffer_add(&file, lines, sizeof(lines));
		op_buffer_add(&file, unload, sizeof(unload));
		fuzz_add_seed(file.data, file.size);
	}
}
