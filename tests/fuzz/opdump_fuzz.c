#include "libop/jit/opdump_reader.h"
#include "libop/session/scopes.h"
#include "tests/fuzz/fuzz.h"

static void check_code(struct op_code_source *source, const struct op_code_event *event)
{
	struct op_scope_range range = { 0 };
	struct op_method method;
	struct op_code code;
	size_t methods = 0;

	if (!source->type->code(source, event->cookie, &code))
		return;
	FUZZ_CHECK(code.address == event->address && code.size == event->size && code.size);
	FUZZ_CHECK(!code.bytes.size || code.bytes.size == code.size);
	for (struct op_cursor ids = op_cursor_over(code.methods.data, code.methods.size); ids.left;
	     methods++)
		FUZZ_CHECK(source->type->method(source, op_cursor_varint(&ids), &method));
	struct op_cursor scopes = op_cursor_over(code.scopes.data, code.scopes.size);
	while (op_scopes_next(&scopes, &range))
		FUZZ_CHECK(range.end <= code.size &&
			   (!range.depth || range.chain[0].method < methods));
	FUZZ_CHECK(!scopes.failed);
}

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
			check_code(source, &event);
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
