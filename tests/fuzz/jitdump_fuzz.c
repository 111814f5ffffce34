// Reads a jitdump, and works out rules from its unwind records and its code.
#include "libop/jit/jitdump_reader.h"
#include "libop/unwind/generated.h"
#include "tests/fuzz/code_source.h"
#include "tests/jitdump_writer.h"

enum { OFFSET_LIMIT = 12 };

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	op_auto(op_code_source) struct op_code_source *source =
		op_jitdump_open(fuzz_file(data, size), "input");
	struct op_code_event event;
	struct op_code code;

	while (source->type->next(source, &event)) {
		if (event.type != OP_CODE_LOADED || !fuzz_check_code(source, &event, &code))
			continue;
		for (uint32_t offset = 0; offset < OP_MIN(code.size, OFFSET_LIMIT); offset++) {
			struct op_rule rule =
				op_generated_rule(&op_cpu_x86_64, &code, offset, offset % 3 == 2);

			FUZZ_CHECK(rule.kind < OP_RULE_RUNTIME && !rule.dwarf);
			FUZZ_CHECK(rule.step.sp.reg <= OP_CFA ||
				   rule.step.sp.reg == OP_NO_REGISTER);
		}
	}
	op_error_free(source->type->damage(source));
	return 0;
}

void fuzz_seeds(void)
{
	static const struct dump_line lines[] = { { 0x40, 7, "a.js" }, { 0x44, 8, "\xff" } };
	static const char code[] = "\x55\x48\x89\xe5\xff\xd1\x5d\xc3";

	for (int variant = 0; variant < 4; variant++) {
		op_auto_free char *bytes = NULL;
		size_t size;
		struct dump dump = { open_memstream(&bytes, &size), variant == 1, 1 };

		dump_header(&dump, variant == 2 ? DUMP_V8 : 0, 0);
		dump_lines(&dump, 0x1000, lines, OP_LENGTH(lines));
		dump_unwinding(&dump, sizeof(code), 16, variant == 3);
		dump_load(&dump, "JS:*f a.js:1:2", 0x1000, code, sizeof(code));
		dump_move(&dump, 0x1000, 0x2000, sizeof(code));
		dump_load(&dump, "py::f:a.py", 0x1000, code, sizeof(code));
		fclose(dump.file);
		fuzz_add_seed(bytes, size);
	}
}
