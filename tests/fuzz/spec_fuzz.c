// The input is a profile specification, a word on each line.
#include "pp/model/spec.h"
#include "tests/fuzz/fuzz.h"

void fuzz_seeds(void)
{
	fuzz_add_text_seed("session:current\nevent:cycles");
	fuzz_add_text_seed("session:a\\,b,./c\nsession:/d");
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	op_auto_free char *text = op_strndup(size ? (const char *)data : "", size);
	op_auto(op_vector) OP_VECTOR(const char *) words = { 0 };
	op_auto(op_spec) struct op_spec spec = { 0 };
	char *rest = text;

	do
		op_vector_push(&words, strsep(&rest, "\n"));
	while (op_vector_last(&words));
	op_auto(op_error) struct op_error *error = op_spec_parse(&spec, words.items);
	FUZZ_CHECK(error || spec.sessions.count || spec.events.count);
	op_vector_each(session, &spec.sessions)
		FUZZ_CHECK(**session);
	return 0;
}
