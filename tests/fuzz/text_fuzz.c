// What people type, and names from profiled programs.
#include "libop/base/text.h"
#include "libop/base/units.h"
#include "tests/fuzz/fuzz.h"

void fuzz_seeds(void)
{
	static const char *const seeds[] = {
		"0x1f", "1.5m",	    "250ms",
		"4MiB", "a\\,b,,c", "\xed\xa0\xbd\xed\xb8\x80 \xc3\xa9\x1b[2J",
	};

	for (size_t i = 0; i < OP_LENGTH(seeds); i++)
		fuzz_add_text_seed(seeds[i]);
}

static void check_printable(const char *text)
{
	op_auto(op_buffer) struct op_buffer once = { 0 };
	op_auto(op_buffer) struct op_buffer twice = { 0 };

	op_append_printable(&once, text);
	for (size_t i = 0; i < once.size; i++)
		FUZZ_CHECK(once.data[i] >= ' ' && once.data[i] != 0x7f);
	op_append_printable(&twice, op_buffer_as_text(&once));
	FUZZ_CHECK(op_equal(op_buffer_as_text(&once), op_buffer_as_text(&twice)));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	op_auto_free char *text = op_strndup((const char *)data, size);
	op_auto(op_strings) op_strings items = { 0 };
	uint64_t value = 0;
	op_auto(op_error) struct op_error *error = op_parse_number(text, 5, 1000, &value);

	FUZZ_CHECK(error || (value >= 5 && value <= 1000));
	op_error_free(op_parse_duration(text, 1000, &value));
	op_error_free(op_parse_size(text, &value));
	op_split_list(text, &items);
	op_vector_each(item, &items)
		FUZZ_CHECK(**item);
	check_printable(text);
	return 0;
}
