#include <errno.h>

#include "libop/base/activity.h"
#include "libop/base/units.h"
#include "libop/cli/cli.h"
#include "libop/session/layout.h"
#include "pp/jitconv/deferred_names.h"

static const char *session_dir;
static const char *session;
static const char *slice;
static int debug;
static int non_root;
static int delete_dumps;

static const struct poptOption options[] = {
	{ "session-dir", 's', POPT_ARG_STRING, &session_dir, 0,
	  "where the sessions are (default: $OP_SESSION_DIR, ./oprofile_data or /var/lib/oprofile)",
	  "DIR" },
	{ "session", 0, POPT_ARG_STRING, &session, 0, "the session to convert (default: current)",
	  "NAME" },
	{ "slice", 0, POPT_ARG_STRING, &slice, 0, "convert this slice alone", "PATH" },
	{ "debug", 'd', POPT_ARG_NONE, &debug, 0, "say what happens to each file", NULL },
	{ "non-root", 'n', POPT_ARG_NONE, &non_root, 0, "obsolete; ignored", NULL },
	{ "delete-jitdumps", 'j', POPT_ARG_NONE, &delete_dumps, 0, "obsolete; ignored", NULL },
	POPT_TABLEEND
};

static const struct op_command command = {
	.name = "opjitconv",
	.arguments = "[OPTION...]",
	.summary = "Pack each process's sampled JIT code into an ELF file (.jo).",
	.epilogue = "It also stores the names in what liboptrace and libopmon recorded.\n"
		    "operf and oprofiled run this themselves, and reports work without it.",
	.options = options,
};

static void describe(const char *path, bool written)
{
	op_cli_say("%s: %s", path, written ? "written" : "up to date");
}

static struct op_error *accept_obsolete(const char **arguments)
{
	uint64_t seconds;

	if (non_root)
		op_cli_obsolete("--non-root", "any user can convert their own recordings");
	if (delete_dumps)
		op_cli_obsolete("--delete-jitdumps", "opjitclean removes closed logs");
	if (!arguments[0])
		return NULL;
	if (!arguments[1] || arguments[2])
		return op_error_new("unexpected argument '%s'; name a session with --session=NAME",
				    arguments[0]);
	OP_TRY(op_error_context(op_parse_number(arguments[0], 0, UINT64_MAX, &seconds), "START"));
	OP_TRY(op_error_context(op_parse_number(arguments[1], 0, UINT64_MAX, &seconds), "END"));
	op_cli_obsolete("START END", "all sampled code is converted");
	return NULL;
}

static struct op_error *find_slices(op_strings *slices)
{
	if (slice && session)
		return op_error_new("give either --slice or --session, not both");
	if (slice) {
		op_vector_push(slices, op_strdup(slice));
		return NULL;
	}

	op_auto_free char *directory = op_session_dir(session_dir, NULL);
	op_auto_free char *path =
		op_session_path(directory, session ? session : OP_CURRENT_SESSION);

	// A session directory in which nothing has been recorded yet is not an error.
	if (!session && !access(directory, X_OK) && access(path, F_OK) && errno == ENOENT)
		return NULL;
	return op_error_remedy(op_session_slices(path, slices),
			       "check --session-dir and --session");
}

static struct op_error *run(const char **arguments)
{
	const struct op_jo_observer observer = { op_cli_warn, debug ? describe : NULL };
	op_auto(op_strings) op_strings slices = { 0 };
	op_auto(op_deferred_names) struct op_deferred_names *names = op_deferred_names_new();
	struct op_error *first = NULL;

	OP_TRY(accept_obsolete(arguments));
	OP_TRY(find_slices(&slices));
	op_auto(op_activity) struct op_activity converting = { .what = "converting",
							       .total = slices.count };
	op_activity_begin(&converting);
	op_vector_each(path, &slices) {
		struct op_error *error = op_jo_convert_slice(*path, &observer) ?:
						 op_deferred_names_store(names, *path, &observer);

		if (first)
			op_cli_warn(error);
		else
			first = error;
		converting.done++;
	}
	return first;
}

int main(int argc, const char **argv)
{
	return op_cli_finish(run(op_cli_parse(&command, argc, argv)));
}
