#include "daemon/collector/converter.h"

#include <errno.h>
#include <spawn.h>
#include <sys/wait.h>

#include "libop/base/file.h"
#include "libop/base/install.h"

enum { OUTPUT_LIMIT = 1 << 16 };

static int spawn(char *const *argv, int output, pid_t *child)
{
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attributes;

	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
	posix_spawn_file_actions_adddup2(&actions, output, STDERR_FILENO);
	// A group of its own, so that a second Ctrl-C does not cut it short.
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
	int code = posix_spawn(child, argv[0], &actions, &attributes, argv, environ);
	posix_spawnattr_destroy(&attributes);
	posix_spawn_file_actions_destroy(&actions);
	return code;
}

struct op_error *op_convert_slice(const char *path)
{
	op_auto(op_buffer) struct op_buffer said = { 0 };
	op_auto_free char *option = op_format("--slice=%s", path);
	op_auto_free char *program = NULL;
	int status = 0;
	int ends[2];
	pid_t child;

	OP_TRY(op_find_program("opjitconv", &program));
	if (pipe2(ends, O_CLOEXEC))
		return op_error_sys(errno, "cannot run %s", program);
	int code = spawn((char *const[]){ program, option, NULL }, ends[1], &child);
	close(ends[1]);
	if (!code)
		op_error_free(op_read_stream(ends[0], program, OUTPUT_LIMIT, &said));
	close(ends[0]);
	if (code)
		return op_error_sys(code, "cannot run %s", program);
	while (waitpid(child, &status, 0) < 0 && errno == EINTR)
		;
	while (said.size && said.data[said.size - 1] == '\n')
		said.size--;
	if (said.size)
		return op_error_new("%s", op_buffer_as_text(&said));
	return status ? op_error_new("%s %s failed", program, option) : NULL;
}
