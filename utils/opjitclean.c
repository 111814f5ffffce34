// opjitclean: removes the JIT logs that nothing needs any more.
#include <errno.h>
#include <stdio.h>

#include "libop/base/units.h"
#include "libop/cli/cli.h"
#include "libop/jit/log_dir.h"
#include "libop/session/layout.h"

#define DEFAULT_AGE "7d"

static const char *dir_option;
static const char *session_dir_option;
static const char *age_option;
static int dry_run;

static const struct poptOption options[] = {
	{ "dir", 0, POPT_ARG_STRING, &dir_option, 0,
	  "clean this directory (default: jprof in the session directory)", "DIR" },
	{ "session-dir", 0, POPT_ARG_STRING, &session_dir_option, 0,
	  "the session directory (default: $" OP_SESSION_DIR_VARIABLE
	  ", else " OP_DAEMON_SESSION_DIR ")",
	  "DIR" },
	{ "older-than", 0, POPT_ARG_STRING, &age_option, 0,
	  "spare logs written to within this time, such as 12h or 0s (default: " DEFAULT_AGE ")",
	  "DURATION" },
	{ "dry-run", 0, POPT_ARG_NONE, &dry_run, 0, "list the logs, but remove nothing", NULL },
	POPT_TABLEEND
};

static const struct op_command command = {
	.name = "opjitclean",
	.arguments = "[OPTION...]",
	.summary = "Remove old JIT logs that no process writes and no collector has yet to read.",
	.options = options,
};

struct tally {
	const char *directory;
	size_t failures;
};

static void report(void *context, const char *name, const struct op_error *failure)
{
	struct tally *tally = context;

	if (failure) {
		op_cli_say("%s", failure->message);
		tally->failures++;
	} else {
		printf("%s %s/%s\n", dry_run ? "would remove" : "removed", tally->directory, name);
	}
}

static bool is_missing(const char *path)
{
	return access(path, F_OK) && errno == ENOENT;
}

static struct op_error *clean(const char **arguments)
{
	op_auto_free char *session_dir = op_session_dir(session_dir_option, OP_DAEMON_SESSION_DIR);
	op_auto_free char *default_dir = op_format("%s/" OP_LOG_DIR, session_dir);
	struct tally tally = { .directory = dir_option ?: default_dir };
	struct op_log_sweep sweep = { .dry_run = dry_run, .report = report, .context = &tally };

	if (*arguments)
		return op_error_new("unexpected argument '%s'; name a directory with --dir",
				    *arguments);
	OP_TRY(op_error_context(op_parse_duration(age_option ?: DEFAULT_AGE, 0, &sweep.older_than),
				"--older-than"));
	// Until a collector has run there is no directory, and cron should hear nothing of it.
	if (!dir_option && is_missing(default_dir) &&
	    !(session_dir_option && is_missing(session_dir)))
		return NULL;
	OP_TRY(op_log_dir_sweep(tally.directory, &sweep));
	if (tally.failures)
		return op_error_new("%zu of the logs could not be removed", tally.failures);
	return NULL;
}

int main(int argc, const char **argv)
{
	return op_cli_finish(clean(op_cli_parse(&command, argc, argv)));
}
