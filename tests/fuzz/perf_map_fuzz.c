#include "libop/jit/perf_map_reader.h"
#include "tests/fuzz/fuzz.h"

// Reads all that there is, and gives the number of loads.
static size_t drain(struct op_code_source *source)
{
	struct op_code_event event;
	struct op_code code;
	size_t count = 0;

	for (uint64_t time = 0; source->type->next(source, &event); time = event.time, count++) {
		FUZZ_CHECK(event.time >= time && !(event.cookie >> 56));
		FUZZ_CHECK(event.address + event.size > event.address);
		FUZZ_CHECK(source->type->code(source, event.cookie, &code));
		FUZZ_CHECK(code.address == event.address && code.size == event.size);
		FUZZ_CHECK(*code.name && !strchr(code.name, '\n'));
	}
	op_error_free(source->type->damage(source));
	return count;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	op_auto(op_code_source) struct op_code_source *source =
		op_perf_map_open(fuzz_file(data, size), "input", 0);
	op_auto(op_code_source) struct op_code_source *child = source->type->inherit(source, 0);

	FUZZ_CHECK(drain(source) == drain(child));
	return 0;
}

void fuzz_seeds(void)
{
	fuzz_add_text_seed("7f00a000 40 JS:*run /app/main.js:1:2\n7f00a000 b py::f:/app/f.py\n");
	fuzz_add_text_seed("\xef\xbb\xbf"
			   "0x10 0X8\tstub<1> \r\n\r\nffffffffffffff00 ff last\n20 4 hal");
}
