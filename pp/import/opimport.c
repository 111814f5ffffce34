// opimport: converts OProfile's recordings.
#include <inttypes.h>

#include "libop/base/file.h"
#include "libop/cli/cli.h"
#include "libop/session/layout.h"
#include "pp/import/oprofile.h"

static const char *session_dir;
static const char *root;
static const char **image_path;
static const char *abi;
static int force;
static int verbose;

static const struct poptOption options[] = {
	{ "session-dir", 0, POPT_ARG_STRING, &session_dir, 0,
	  "the new session directory (default: $OP_SESSION_DIR, else ./oprofile_data)", "DIR" },
	{ "output", 'o', POPT_ARG_STRING, &session_dir, 0, "the same as --session-dir", "DIR" },
	{ "root", 'R', POPT_ARG_STRING, &root, 0, "find the profiled binaries below this directory",
	  "DIR" },
	{ "image-path", 'p', POPT_ARG_ARGV, (void *)&image_path, 0,
	  "search below these directories for modules, and binaries that have moved", "LIST" },
	{ "verbose", 'V', POPT_ARG_NONE, &verbose, 0, "say how many samples each session holds",
	  NULL },
	{ "abi", 'a', POPT_ARG_STRING, &abi, 0, "accepted, and ignored", "FILE" },
	{ "force", 'f', POPT_ARG_NONE, &force, 0, "accepted, and ignored", NULL },
	POPT_TABLEEND
};

static const struct op_command command = {
	.name = "opimport",
	.arguments = "[OPTION...] OPROFILE_DATA_DIR",
	.summary = "Convert the recordings in one of OProfile's directories.",
	.epilogue = "Example: opimport --session-dir=imported oprofile_data",
	.options = options,
};

static void summarise(const struct op_import *import)
{
	size_t count = import->sessions.count;

	op_vector_each(session, &import->sessions)
		if (verbose)
			op_cli_say("session:%s holds %" PRIu64 " samples", session->name,
				   session->samples);
	op_cli_say("imported %zu session%s; read with 'opreport --session-dir=%s session:%s'",
		   count, count == 1 ? "" : "s", import->session_dir,
		   import->sessions.items[0].name);
}

static struct op_error *run(const char *const *words)
{
	op_auto_free char *destination = op_session_dir(session_dir, OP_LOCAL_SESSION_DIR);
	op_auto(op_strings) op_strings directories = { 0 };
	op_auto(op_import) struct op_import import = { .session_dir = destination,
						       .search = { root, &directories } };
	op_auto_close int root_fd = -1;

	if (abi)
		op_cli_obsolete("--abi", "each sample file states its own version");
	if (force)
		op_cli_obsolete("--force",
				"recordings are always converted, and never overwritten");
	if (!words[0] || words[1])
		return op_error_new("give one directory to import, as in "
				    "'opimport --session-dir=imported oprofile_data'");
	if (session_dir && !*session_dir)
		return op_error_new("--session-dir needs a directory");
	if (root)
		OP_TRY(op_error_context(op_open_directory(AT_FDCWD, root, &root_fd), "--root"));
	op_cli_split_lists(image_path, &directories);
	struct op_error *error = op_import_oprofile(&import, words[0]);
	op_vector_each(warning, &import.warnings.entries)
		op_cli_warn(op_error_new("%s", warning->data));
	if (!error)
		summarise(&import);
	return error;
}

int main(int argc, const char **argv)
{
	return op_cli_finish(run(op_cli_parse(&command, argc, argv)));
}
