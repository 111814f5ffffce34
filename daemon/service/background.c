#include "daemon/service/background.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/wait.h>
#include <time.h>

#include "libop/base/io.h"
#include "libop/cli/cli.h"
#include "libop/control/store.h"

static _Noreturn void await_daemon(pid_t pid, int ready)
{
	char byte;
	int status;

	if (read(ready, &byte, 1) == 1)
		_exit(EXIT_SUCCESS);
	if (waitpid(pid, &status, 0) == pid && WIFSIGNALED(status))
		op_cli_say("killed by signal %d while starting", WTERMSIG(status));
	_exit(EXIT_FAILURE);
}

// An inherited pipe that stayed open would keep its reader waiting for as long as the daemon runs.
static struct op_error *drop_inherited_descriptors(void)
{
	closefrom(STDERR_FILENO + 1);
	close(STDIN_FILENO);
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDWR) != fd)
			return op_error_sys(errno, "cannot open /dev/null");
	return NULL;
}

struct op_error *oprofiled_detach(int *ready)
{
	int ends[2];

	OP_TRY(drop_inherited_descriptors());
	pid_t pid = pipe2(ends, O_CLOEXEC) ? -1 : fork();
	if (pid < 0)
		return op_error_sys(errno, "cannot start the daemon");
	close(ends[pid ? 1 : 0]);
	if (pid)
		await_daemon(pid, ends[0]);
	*ready = ends[1];
	if (setsid() < 0 || chdir("/"))
		return op_error_sys(errno, "cannot detach the daemon");
	return NULL;
}

void oprofiled_announce_ready(int ready)
{
	op_write_all(ready, "", 1);
	close(ready);
}

struct op_error *oprofiled_open_log(const char *session_dir)
{
	op_auto_free char *path = op_format("%s/" OP_DAEMON_LOG, session_dir);
	// O_NONBLOCK, in case a FIFO has been put there.
	op_auto_close int log =
		open(path, O_WRONLY | O_APPEND | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC,
		     OP_DAEMON_FILE_MODE);

	if (log < 0 || dup2(log, STDOUT_FILENO) < 0 || dup2(log, STDERR_FILENO) < 0)
		return op_error_sys(errno, "cannot open %s", path);
	if (fchown(log, -1, getegid()))
		op_cli_warn(op_error_sys(errno, "cannot change who reads %s", path));
	return NULL;
}

void oprofiled_log(const char *format, ...)
{
	time_t now = time(NULL);
	struct tm parts;
	char stamp[32];
	va_list args;

	va_start(args, format);
	op_auto_free char *message = op_vformat(format, args);
	va_end(args);
	strftime(stamp, sizeof(stamp), "%FT%T%z", localtime_r(&now, &parts));
	op_cli_say("%s %s", stamp, message);
}
