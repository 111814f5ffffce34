// opsession dump: the raw records of a session or of one file.
#include "pp/inspect/dump.h"

#include <errno.h>

#include "libop/base/file.h"
#include "libop/base/io.h"
#include "libop/base/text.h"
#include "libop/session/layout.h"
#include "pp/session/subcommand.h"
#include "pp/sum/input.h"

static const char *format_name;

static const struct poptOption options[] = { { "format", 0, POPT_ARG_STRING, &format_name, 0,
					       "text, or json for JSON Lines", "FORMAT" },
					     OP_SESSION_DIR_OPTION,
					     POPT_TABLEEND };

static struct op_error *print(struct op_bytes text)
{
	return op_write_all(STDOUT_FILENO, text.data, text.size) ?
		       NULL :
		       op_error_sys(errno, "cannot write the output");
}

// Damage is a warning, since what is left is what the user came to see.
static struct op_error *dump_file(const char *path, bool json, bool must_open)
{
	struct op_error *problem = NULL;
	op_auto_close int fd = -1;
	struct op_error *error = op_open_regular(AT_FDCWD, path, 0, &fd, NULL);

	if (error && !must_open)
		problem = op_take(&error);
	else if (!error)
		error = op_dump_file(fd, path, &(struct op_dump_output){ json, print }, &problem);
	if (error && !must_open && !error->code)
		problem = op_take(&error);
	op_cli_warn(problem);
	return error;
}

static struct op_error *dump_slice(const char *slice, bool json)
{
	op_auto(op_strings) op_strings names = { 0 };
	op_auto_close int dir = -1;
	struct op_error *error = op_slice_pin(slice, &dir);

	if (error && error->code == ENOENT) {
		op_error_free(error);
		return NULL;
	}
	OP_TRY(error);
	OP_TRY(op_list_directory(AT_FDCWD, slice, &names));
	op_vector_each(name, &names) {
		op_auto_free char *path = op_format("%s/%s", slice, *name);

		if (op_slice_file_kind(*name) != OP_FILE_ANY)
			OP_TRY(dump_file(path, json, false));
	}
	return NULL;
}

static struct op_error *dump_word(const char *word, bool json)
{
	op_auto_free char *info = op_format("%s/" OP_INFO_FILE, word);
	op_auto(op_input) struct op_input input = { 0 };
	op_auto(op_strings) op_strings slices = { 0 };
	struct stat status;

	if (!stat(word, &status) && !S_ISDIR(status.st_mode))
		return dump_file(word, json, true);
	if (!access(info, F_OK))
		return dump_slice(word, json);
	OP_TRY(op_input_resolve(&input, word, op_session_dir_option));
	OP_TRY(op_input_slices(&input, &slices));
	op_vector_each(slice, &slices)
		OP_TRY(dump_slice(*slice, json));
	return NULL;
}

static struct op_error *run_dump(const char *const *words)
{
	bool json = format_name && op_equal(format_name, "json");

	if (format_name && !json && !op_equal(format_name, "text"))
		return op_error_new("--format takes text or json, not '%s'", format_name);
	if (!*words)
		return dump_word("session:" OP_CURRENT_SESSION, json);
	for (; *words; words++)
		OP_TRY(dump_word(*words, json));
	return NULL;
}

static int run(const char *const *words)
{
	return op_cli_finish(run_dump(words));
}

const struct op_subcommand op_dump_subcommand = {
	{ .name = "opsession dump",
	  .arguments = "[OPTION...] [INPUT or FILE...]",
	  .summary = "Print every raw record of a session, one of its files, or a JIT log.",
	  .epilogue = OP_INPUT_HELP,
	  .options = options },
	run
};
