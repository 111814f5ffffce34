#include "utils/opcontrol/process.h"

#include <errno.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>

#include "libop/base/clock.h"
#include "libop/base/install.h"
#include "libop/cli/cli.h"
#include "libop/session/layout.h"

enum { GRACE_SECONDS = 15 };

struct op_error *opcontrol_launch(const char *session_dir, bool paused, const char *verbose)
{
	op_auto_free char *program = NULL;
	op_auto_free char *directory = op_format("--session-dir=%s", session_dir);
	op_auto_free char *topics = verbose ? op_format("--verbose=%s", verbose) : NULL;
	const char *words[5] = { "oprofiled", directory };
	size_t count = 2;
	pid_t pid;
	int status;

	if (paused)
		words[count++] = "--paused";
	words[count] = topics;
	OP_TRY(op_find_program("oprofiled", &program));
	signal(SIGCHLD, SIG_DFL); // if it is ignored there is no status to wait for
	int code = posix_spawn(&pid, program, NULL, NULL, (char *const *)words, environ);
	if (code)
		return op_error_sys(code, "cannot run %s", program);
	if (waitpid(pid, &status, 0) != pid || status)
		return op_error_new("the daemon did not start");
	return NULL;
}

// The daemon holds its lock to the very end. Unlike its pid, that does not linger in a zombie.
static bool ends_on(int number, const char *session_dir, pid_t pid)
{
	uint64_t deadline = op_now() + GRACE_SECONDS * OP_SECOND;
	pid_t holder = op_session_lock_holder(session_dir);

	if (kill(pid, number))
		return errno == ESRCH;
	while (holder && op_session_lock_holder(session_dir) == holder) {
		if (op_now() > deadline)
			return false;
		op_sleep(5 * OP_MILLISECOND);
	}
	return true;
}

struct op_error *opcontrol_terminate(const char *session_dir, pid_t pid)
{
	if (ends_on(SIGTERM, session_dir, pid))
		return NULL;
	op_cli_say("the daemon has not ended after %d s; sending SIGKILL", GRACE_SECONDS);
	if (ends_on(SIGKILL, session_dir, pid))
		return NULL;
	return op_error_new("the daemon (pid %d) cannot be ended; it may be waiting for a disk",
			    pid);
}
