#include "pp/model/spec.h"

#include "libop/base/text.h"

static const struct tag {
	const char *prefix;
	size_t list; // where it is in struct op_spec
	const char *example;
} tags[] = {
	{ "session:", offsetof(struct op_spec, sessions), "session:previous" },
	{ "event:", offsetof(struct op_spec, events), "event:cpu-clock" },
};

static op_strings *list_of(struct op_spec *spec, const struct tag *tag)
{
	return (op_strings *)((char *)spec + tag->list);
}

static struct op_error *parse_word(struct op_spec *spec, const char *word)
{
	op_auto(op_buffer) struct op_buffer known = { 0 };

	for (const struct tag *tag = tags; tag < tags + OP_LENGTH(tags); tag++) {
		const char *value = op_after_prefix(word, tag->prefix);
		op_strings *list = list_of(spec, tag);
		size_t before = list->count;

		op_buffer_printf(&known, " %sLIST", tag->prefix);
		if (!value)
			continue;
		op_split_list(value, list);
		if (list->count == before)
			return op_error_new("'%s' needs a value, as in %s", word, tag->example);
		return NULL;
	}
	return op_error_new("'%s' is not a profile specification; the forms are:%s", word,
			    op_buffer_as_text(&known));
}

struct op_error *op_spec_parse(struct op_spec *spec, const char *const *words)
{
	for (; *words; words++)
		OP_TRY(parse_word(spec, *words));
	return NULL;
}

void op_spec_cleanup(struct op_spec *spec)
{
	for (size_t i = 0; i < OP_LENGTH(tags); i++)
		op_strings_cleanup(list_of(spec, &tags[i]));
}
