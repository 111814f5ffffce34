// opsession rm: removes sessions.
#include "pp/inspect/removal.h"
#include "pp/session/subcommand.h"
#include "pp/sum/input.h"

static const struct poptOption options[] = { OP_SESSION_DIR_OPTION, POPT_TABLEEND };

static struct op_error *remove_input(const char *word)
{
	op_auto(op_input) struct op_input input = { 0 };

	OP_TRY(op_input_resolve(&input, word, op_session_dir_option));
	return op_session_remove(input.session_dir, input.path);
}

static int run(const char *const *words)
{
	int status = 0;

	if (!*words)
		return op_cli_finish(
			op_error_new("give the sessions to remove; 'opsession list' shows them"));
	for (; *words; words++)
		status |= op_cli_finish(remove_input(*words));
	return status;
}

const struct op_subcommand op_rm_subcommand = {
	{ .name = "opsession rm",
	  .arguments = "[OPTION...] INPUT...",
	  .summary = "Remove sessions that hold only what opscope wrote.",
	  .epilogue = OP_INPUT_HELP,
	  .options = options },
	run
};
