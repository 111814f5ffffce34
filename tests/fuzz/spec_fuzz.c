// The input is a profile specification, a word on each line.
#include "pp/model/spec.h"
#include "tests/fuzz/fuzz.h"

void fuzz_seeds(void)
{
	fuzz_add_text_seed("session:current\nevent:cycles");
	fuzz_add_text_seed("session:a\\,b,./c\nsession:/d");
	fuzz_add_text_seed("image:*/a\n{\ncpu:0,all\n}\n{\nunit-mask:0x41\nb\n}");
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
	size_t items = 0;
	for (const struct op_tag *tag = op_tags; tag->prefix; tag++)
		items += op_spec_list(&spec, tag)->count;
	FUZZ_CHECK(error || items);
	op_auto(op_spec_sides) struct op_spec_sides sides = { 0 };
	op_auto(op_error) struct op_error *unbalanced = op_spec_split(words.items, &sides);
	FUZZ_CHECK(unbalanced || !sides.first.count == !sides.second.count);
	op_vector_each(session, &spec.sessions)
		FUZZ_CHECK(**session);
	return 0;
}
