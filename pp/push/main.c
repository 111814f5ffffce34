#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <sys/file.h>

#include "libop/base/clock.h"
#include "libop/base/file.h"
#include "libop/cli/cli.h"
#include "libop/control/push.h"
#include "pp/push/courier.h"
#include "pp/push/privilege.h"
#include "pp/push/sender.h"

#define GRACE (2 * OP_SECOND) // for the answer to a request that is under way

static const char *session_dir;

static const struct poptOption table[] = { { "session-dir", 0, POPT_ARG_STRING, &session_dir, 0,
					     "the daemon's directory", "DIR" },
					   POPT_TABLEEND };

static const struct op_command oppush = {
	.name = OP_PUSH_PROGRAM,
	.arguments = "--session-dir=DIR",
	.summary = "Send the daemon's samples to Grafana Pyroscope.",
	.epilogue = "The daemon runs this itself after 'opcontrol --push=URL'.",
	.options = table,
};

// The daemon writes them before it starts us, and keeps the pipe open for as long as it lives.
static struct op_error *read_settings(struct op_settings *settings)
{
	op_auto_free uint8_t *text = op_alloc(OP_SETTINGS_LIMIT, 1);
	int flags = fcntl(STDIN_FILENO, F_GETFL);
	ssize_t size =
		flags >= 0 && flags & O_NONBLOCK ? read(STDIN_FILENO, text, OP_SETTINGS_LIMIT) : 0;

	OP_TRY(op_settings_parse(settings, (struct op_bytes){ text, OP_MAX(size, 0) }));
	if (!session_dir || !settings->values[OP_SETTING_PUSH])
		return op_error_new("only the daemon runs this; use 'opcontrol --push=URL'");
	return NULL;
}

static void *end_with_daemon(void *unused)
{
	struct pollfd lifeline = { .fd = STDIN_FILENO };

	(void)unused;
	while (poll(&lifeline, 1, -1) <= 0)
		;
	op_sleep(GRACE);
	_exit(EXIT_SUCCESS);
}

static struct op_error *run(const char *const *arguments)
{
	op_auto(op_settings) struct op_settings settings = { 0 };
	// By this name, the directories above it need not be open to us.
	struct op_sender sender = { .session_dir = "/proc/self/cwd",
				    .settings = &settings,
				    .lifeline = STDIN_FILENO };
	pthread_t watcher;

	if (*arguments)
		return op_error_new("unexpected argument '%s'; see 'oppush --help'", *arguments);
	OP_TRY(read_settings(&settings));
	signal(SIGPIPE, SIG_IGN);
	closefrom(STDERR_FILENO + 1);
	OP_TRY(op_courier_start(&settings, &sender.courier));
	if (chdir(session_dir))
		return op_error_sys(errno, "cannot enter %s", session_dir);
	sender.place_file = open(OP_PUSH_PLACE_FILE, O_RDWR | O_CREAT | O_NOFOLLOW, 0600);
	if (sender.place_file < 0)
		return op_error_sys(errno, "cannot open %s/" OP_PUSH_PLACE_FILE, session_dir);
	gid_t readers = getegid(); // the daemon's, and so its files'
	OP_TRY(op_drop_privilege(&readers));
	int code = pthread_create(&watcher, NULL, end_with_daemon, NULL);
	if (code)
		return op_error_sys(code, "cannot watch the daemon");
	// The last daemon's sender may still be waiting for an answer.
	if (flock(sender.place_file, LOCK_EX))
		return op_error_sys(errno, "cannot lock %s/" OP_PUSH_PLACE_FILE, session_dir);
	return op_sender_run(&sender);
}

int main(int argc, const char **argv)
{
	// A leak checker that ran at exit could not look into this process any more.
	_exit(op_cli_finish(run(op_cli_parse(&oppush, argc, argv))));
}
