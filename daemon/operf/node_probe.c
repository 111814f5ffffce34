#include "daemon/operf/node_probe.h"

#include <poll.h>
#include <signal.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "libop/base/file.h"
#include "libop/base/text.h"

enum { PATIENCE_MS = 2000, NODE_INVALID_ARGUMENT = 9 };

// The user did not ask for this program, so one in the current directory will not do.
static char *node_on_path(void)
{
	op_auto_free char *list = op_strdup(getenv("PATH") ?: "");
	char *rest = list;

	for (const char *directory; (directory = strsep(&rest, ":"));) {
		op_auto_free char *path = op_format("%s/node", directory);

		if (*directory == '/' && !access(path, X_OK))
			return op_take(&path);
	}
	return NULL;
}

static _Noreturn void run_quietly(const char *node, const char *options)
{
	int null = open("/dev/null", O_RDWR);

	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		if (dup2(null, fd) < 0)
			_exit(EXIT_FAILURE);
	setenv("NODE_OPTIONS", options, true);
	execlp(node, node, "--version", NULL);
	_exit(EXIT_FAILURE);
}

bool operf_node_rejects(const char *command, const char *options)
{
	const char *name = op_basename(command);
	op_auto_free char *node = op_equal(name, "node") || op_equal(name, "nodejs") ?
					  op_strdup(command) :
					  node_on_path();
	pid_t child = node ? fork() : -1;
	int status = 0;

	if (child < 0)
		return false;
	if (!child)
		run_quietly(node, options);
	op_auto_close int ended = (int)syscall(SYS_pidfd_open, child, 0);
	if (ended >= 0 && !poll(&(struct pollfd){ .fd = ended, .events = POLLIN }, 1, PATIENCE_MS))
		kill(child, SIGKILL);
	waitpid(child, &status, 0);
	return WIFEXITED(status) && WEXITSTATUS(status) == NODE_INVALID_ARGUMENT;
}
