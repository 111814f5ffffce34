// opsession: works on recorded sessions.
#include "libop/base/text.h"
#include "pp/session/subcommand.h"

const char *op_session_dir_option;

static const struct op_subcommand *const subcommands[] = {
	&op_list_subcommand,  &op_merge_subcommand, &op_scale_subcommand,
	&op_diff_subcommand,  &op_stats_subcommand, &op_dump_subcommand,
	&op_check_subcommand, &op_rm_subcommand,    NULL,
};

static const char *word_of(const struct op_subcommand *subcommand)
{
	return strchr(subcommand->command.name, ' ') + 1;
}

static const char *describe_subcommands(struct op_buffer *text)
{
	op_buffer_text(text, "Subcommands:\n");
	for (const struct op_subcommand *const *each = subcommands; *each; each++)
		op_buffer_printf(text, "  %-6s %s\n", word_of(*each), (*each)->command.summary);
	op_buffer_text(text,
		       "\n" OP_INPUT_HELP "\n'opsession SUBCOMMAND --help' lists its options.");
	return op_buffer_as_text(text);
}

static int run(const struct op_subcommand *subcommand, const char **words)
{
	int count = 0;

	while (words[count])
		count++;
	// The usage line starts with the first word.
	op_auto_free const char **argv = op_memdup(words, (count + 1) * sizeof(*words));
	argv[0] = subcommand->command.name;
	return subcommand->run(op_cli_parse(&subcommand->command, count, argv));
}

int main(int argc, const char **argv)
{
	static const struct poptOption options[] = { OP_SESSION_DIR_OPTION, POPT_TABLEEND };
	op_auto(op_buffer) struct op_buffer epilogue = { 0 };
	const struct op_command command = {
		.name = "opsession",
		.arguments = "[OPTION...] SUBCOMMAND [ARGUMENT...]",
		.summary = "List, merge, compare and inspect recorded sessions.",
		.epilogue = describe_subcommands(&epilogue),
		.options = options,
		.stop_at_first_argument = true,
	};
	const char **words = op_cli_parse(&command, argc, argv);

	if (!*words)
		return op_cli_finish(op_error_new("give a subcommand; see 'opsession --help'"));
	struct op_cli_guess guess = { .typed = *words };
	for (const struct op_subcommand *const *each = subcommands; *each; each++) {
		if (op_equal(*words, word_of(*each)))
			return run(*each, words);
		op_cli_consider(&guess, word_of(*each));
	}
	struct op_error *error = op_error_new("'%s' is not a subcommand", *words);
	return op_cli_finish(guess.nearest ?
				     op_error_remedy(error, "did you mean '%s'?", guess.nearest) :
				     op_error_remedy(error, "see 'opsession --help'"));
}
