#include "pp/annotate/source_lines.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	op_auto(op_buffer) struct op_buffer contents = { 0 };
	op_auto(op_vector) op_source_lines lines = { 0 };
	size_t text_size = 0;

	op_buffer_add(&contents, data, size);
	op_source_decode(&contents);
	op_source_split(op_buffer_bytes(&contents), "a.c", &lines);
	op_vector_each(line, &lines) {
		FUZZ_CHECK(!memchr(line->data, '\n', line->size));
		FUZZ_CHECK(!memchr(line->data, '\r', line->size));
		text_size += line->size;
	}
	// Only the endings and a byte order mark are lost.
	FUZZ_CHECK(text_size + 2 * lines.count + 3 >= contents.size);
	return 0;
}

void fuzz_seeds(void)
{
	fuzz_add_text_seed("\xef\xbb\xbfone\r\ntwo\rthree\n\nfour");
	fuzz_add_text_seed("\xff\xfe\x41\x30\x42\x30");
}
