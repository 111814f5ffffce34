#include "daemon/service/service.h"
#include "libop/cli/cli.h"
#include "libop/control/checks.h"
#include "libop/control/settings.h"
#include "libop/session/layout.h"

static struct {
	const char *session_dir;
	const char **verbose;
	int paused;
	int foreground;
} given;

static const struct poptOption table[] = {
	{ "session-dir", 0, POPT_ARG_STRING, &given.session_dir, 0,
	  "record here (default: $OP_SESSION_DIR, else " OP_DAEMON_SESSION_DIR ")", "DIR" },
	{ "foreground", 0, POPT_ARG_NONE, &given.foreground, 0,
	  "do not detach; log to stderr, and notify a service manager", NULL },
	{ "paused", 0, POPT_ARG_NONE, &given.paused, 0, "wait for 'opcontrol --start' to sample",
	  NULL },
	{ "verbose", 'V', POPT_ARG_ARGV, &given.verbose, 0, "log any of: " OP_DAEMON_TOPICS,
	  "LIST" },
	POPT_TABLEEND
};

static const struct op_command oprofiled = {
	.name = "oprofiled",
	.arguments = "[OPTION...]",
	.summary = "Profile the whole machine in the background.",
	.epilogue = "opcontrol or systemd starts it, and opcontrol keeps its settings.",
	.options = table,
};

static struct op_error *run(const char **arguments)
{
	op_auto_free char *session_dir = op_session_dir(given.session_dir, OP_DAEMON_SESSION_DIR);
	op_auto(op_strings) op_strings topics = { 0 };

	if (*arguments)
		return op_error_new("unexpected argument '%s'; see 'oprofiled --help'", *arguments);
	op_cli_split_lists(given.verbose, &topics);
	OP_TRY(op_error_context(op_check_choices(&topics, OP_DAEMON_TOPICS), "--verbose"));
	if (geteuid())
		return op_error_new("only root may run the daemon; use sudo, or operf for your own "
				    "programs");
	return oprofiled_run(&(struct oprofiled_options){ .session_dir = session_dir,
							  .topics = &topics,
							  .paused = given.paused,
							  .foreground = given.foreground });
}

int main(int argc, const char **argv)
{
	return op_cli_finish(run(op_cli_parse(&oprofiled, argc, argv)));
}
