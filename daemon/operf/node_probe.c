#include "daemon/operf/node_probe.h"

#include <poll.h>
#include <signal.h>
#include <sys/wait.h>

#include "libop/base/file.h"
#include "libop/base/text.h"

enum { PATIENCE_MS = 2000 };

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

static _Noreturn void print_version(const char *node, const char *options, int output)
{
	int null = open("/dev/null", O_RDWR);

	if (dup2(null, STDIN_FILENO) >= 0 && dup2(output, STDOUT_FILENO) >= 0 &&
	    dup2(null, STDERR_FILENO) >= 0 && !setenv("NODE_OPTIONS", options, true))
		execlp(node, node, "--version", NULL);
	_exit(EXIT_FAILURE);
}

bool operf_is_node(const char *command)
{
	return op_equal(op_basename(command), "node") || op_equal(op_basename(command), "nodejs");
}

unsigned operf_node_version(const char *command, const char *options)
{
	op_auto_free char *node = operf_is_node(command) ? op_strdup(command) : node_on_path();
	char answer[32] = "";
	int ends[2];

	if (!node || pipe2(ends, O_CLOEXEC))
		return 0;
	op_auto_close int input = ends[0];
	pid_t child = fork();
	if (!child)
		print_version(node, options, ends[1]);
	close(ends[1]);
	if (child < 0)
		return 0;
	bool answered =
		poll(&(struct pollfd){ .fd = input, .events = POLLIN }, 1, PATIENCE_MS) > 0 &&
		read(input, answer, sizeof(answer) - 1) > 0 && answer[0] == 'v';
	kill(child, SIGKILL);
	waitpid(child, NULL, 0);
	return answered ? (unsigned)strtoul(answer + 1, NULL, 10) : 0;
}
