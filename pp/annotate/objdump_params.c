#include "pp/annotate/objdump_params.h"

#include <popt.h>

enum { SYNTAX = 1 };

static void add_syntax(struct op_objdump_params *params, char *option)
{
	op_auto_free char *added = option;
	op_auto_free char *earlier = params->syntax;

	params->syntax = earlier ? op_format("%s,%s", earlier, added) : op_take(&added);
}

static struct op_error *parse_words(struct op_objdump_params *params, int count, const char **words)
{
	const struct poptOption table[] = {
		{ "disassembler-options", 'M', POPT_ARG_STRING, NULL, SYNTAX, NULL, NULL },
		{ "show-raw-insn", 0, POPT_ARG_VAL, &params->raw_bytes, 1, NULL, NULL },
		{ "no-show-raw-insn", 0, POPT_ARG_VAL, &params->raw_bytes, 0, NULL, NULL },
		{ "line-numbers", 'l', POPT_ARG_NONE, &params->line_numbers, 0, NULL, NULL },
		{ "inlines", 0, POPT_ARG_NONE, &params->line_numbers, 0, NULL, NULL },
		{ "demangle", 'C', POPT_ARG_NONE, &params->demangle, 0, NULL, NULL },
		{ "source", 'S', POPT_ARG_NONE, &params->source, 0, NULL, NULL },
		// These ask for what is always done.
		{ "disassemble", 'd', POPT_ARG_NONE, NULL, 0, NULL, NULL },
		{ "disassemble-zeroes", 'z', POPT_ARG_NONE, NULL, 0, NULL, NULL },
		{ "wide", 'w', POPT_ARG_NONE, NULL, 0, NULL, NULL },
		POPT_TABLEEND
	};
	poptContext context = poptGetContext(NULL, count, words, table, POPT_CONTEXT_KEEP_FIRST);
	struct op_error *error = NULL;

	for (int result; !error && (result = poptGetNextOpt(context)) != -1;) {
		if (result == SYNTAX)
			add_syntax(params, poptGetOptArg(context));
		else if (result == POPT_ERROR_BADOPT)
			op_vector_push(&params->ignored, op_strdup(poptBadOption(context, 0)));
		else
			error = op_error_new("%s: %s", poptBadOption(context, 0),
					     poptStrerror(result));
	}
	for (const char *word; (word = poptGetArg(context));)
		op_vector_push(&params->ignored, op_strdup(word));
	poptFreeContext(context);
	return error;
}

struct op_error *op_objdump_params_parse(struct op_objdump_params *params, const char *text)
{
	op_auto_free char *spaced = op_strdup(text);
	op_auto(op_vector) OP_VECTOR(const char *) words = { 0 };
	char *rest = NULL;

	// Other commas belong to -M.
	for (char *comma = spaced; (comma = strstr(comma, ",-"));)
		*comma = ' ';
	for (char *word = strtok_r(spaced, " \t", &rest); word; word = strtok_r(NULL, " \t", &rest))
		op_vector_push(&words, word);

	int count = (int)op_vector_push(&words, NULL);

	return parse_words(params, count, words.items);
}

void op_objdump_params_cleanup(struct op_objdump_params *params)
{
	free(op_take(&params->syntax));
	op_strings_cleanup(&params->ignored);
}
