#include "daemon/service/pusher.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>

#include "daemon/service/background.h"
#include "libop/base/clock.h"
#include "libop/base/install.h"
#include "libop/base/io.h"
#include "libop/cli/cli.h"
#include "libop/control/push.h"

#define LONGEST_PAUSE (60 * OP_SECOND)

static int spawn_reading(int input, char *const *argv, pid_t *child)
{
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attributes;
	sigset_t none;

	sigemptyset(&none);
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setsigmask(&attributes, &none);
	// A session of its own, so that it has no terminal of root's.
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSID);
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
	int code = posix_spawn(child, argv[0], &actions, &attributes, argv, environ);
	posix_spawn_file_actions_destroy(&actions);
	posix_spawnattr_destroy(&attributes);
	return code;
}

static struct op_error *start(struct oprofiled_pusher *pusher, const char *session_dir,
			      const struct op_settings *settings)
{
	op_auto_free char *option = op_format("--session-dir=%s", session_dir);
	op_auto(op_buffer) struct op_buffer text = { 0 };
	op_auto_free char *program = NULL;
	int ends[2];

	OP_TRY(op_find_program(OP_PUSH_PROGRAM, &program));
	if (pipe2(ends, O_CLOEXEC | O_NONBLOCK))
		return op_error_sys(errno, "cannot run %s", program);
	op_auto_close int input = ends[0];
	op_auto_close int lifeline = ends[1];
	op_settings_render(settings, &text);
	if (!op_write_all(lifeline, text.data, text.size))
		return op_error_sys(errno, "cannot pass the settings to %s", program);
	int code = spawn_reading(input, (char *const[]){ program, option, NULL }, &pusher->child);
	if (code)
		return op_error_sys(code, "cannot run %s", program);
	pusher->lifeline = op_take_fd(&lifeline);
	pusher->has_lifeline = true;
	return NULL;
}

void oprofiled_pusher_dismiss(struct oprofiled_pusher *pusher)
{
	if (pusher->has_lifeline)
		close(pusher->lifeline);
	pusher->has_lifeline = false;
	pusher->pause = 0;
}

static void plan_restart(struct oprofiled_pusher *pusher)
{
	uint64_t now = op_now();
	uint64_t last = now - pusher->started > LONGEST_PAUSE ? 0 : pusher->pause;

	oprofiled_pusher_dismiss(pusher);
	pusher->child = 0;
	pusher->pause = last ? OP_MIN(2 * last, LONGEST_PAUSE) : OP_SECOND;
	pusher->next_start = now + pusher->pause;
}

// What is recorded while pushing is off must not be sent when it is next turned on.
static void forget_place(struct oprofiled_pusher *pusher, const char *session_dir)
{
	op_auto_free char *path = op_format("%s/" OP_PUSH_PLACE_FILE, session_dir);

	unlink(path);
	pusher->next_start = UINT64_MAX;
}

void oprofiled_pusher_tend(struct oprofiled_pusher *pusher, const char *session_dir,
			   const struct op_settings *settings)
{
	int status = 0;

	if (pusher->child && waitpid(pusher->child, &status, WNOHANG)) {
		if (WIFSIGNALED(status))
			oprofiled_log(OP_PUSH_PROGRAM " was killed by signal %d", WTERMSIG(status));
		plan_restart(pusher);
	}
	if (pusher->child || op_now() < pusher->next_start)
		return;
	if (!settings->values[OP_SETTING_PUSH]) {
		forget_place(pusher, session_dir);
		return;
	}
	pusher->started = op_now();
	struct op_error *error = start(pusher, session_dir, settings);
	if (error)
		plan_restart(pusher);
	op_cli_warn(error);
}
