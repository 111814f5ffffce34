#include "daemon/collector/converter.h"

#include <errno.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "libop/base/file.h"
#include "libop/base/install.h"
#include "libop/session/layout.h"

enum { OUTPUT_LIMIT = 1 << 16, QUEUE_LIMIT = 64 };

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

static struct op_error *start_with(struct op_converter *converter, char *option)
{
	op_auto_free char *program = NULL;
	pid_t child;

	OP_TRY(op_find_program("opjitconv", &program));
	op_auto_close int output = memfd_create("opjitconv", MFD_CLOEXEC);
	int code = output < 0 ? errno :
				spawn((char *const[]){ program, option, NULL }, output, &child);
	if (output < 0 || code)
		return op_error_sys(code, "cannot run %s", program);
	converter->child = child;
	converter->output = op_take_fd(&output);
	return NULL;
}

static struct op_error *start(struct op_converter *converter)
{
	op_auto_free char *option = op_format("--slice=%s", converter->paths.items[0]);

	return start_with(converter, option);
}

static struct op_error *outcome(int output, int status, const char *path)
{
	op_auto(op_buffer) struct op_buffer said = { 0 };

	lseek(output, 0, SEEK_SET);
	op_error_free(op_read_stream(output, "opjitconv", OUTPUT_LIMIT, &said));
	while (said.size && said.data[said.size - 1] == '\n')
		said.size--;
	if (said.size)
		return op_error_new("%s", op_buffer_as_text(&said));
	return status ? op_error_new("opjitconv failed on %s", path) : NULL;
}

static struct op_error *finish(struct op_converter *converter, int status)
{
	op_auto_free char *info = op_format("%s/" OP_INFO_FILE, converter->paths.items[0]);
	op_auto_close int output = converter->output;

	converter->child = 0;
	// The slice may have expired or been removed meanwhile.
	return access(info, F_OK) ? NULL : outcome(output, status, converter->paths.items[0]);
}

struct op_error *op_convert_session(const char *path)
{
	op_auto_free char *option = op_format("--session=%s", path);
	struct op_converter converter = { 0 };
	int status = 0;

	OP_TRY(start_with(&converter, option));
	op_auto_close int output = converter.output;
	while (waitpid(converter.child, &status, 0) < 0 && errno == EINTR)
		;
	return outcome(output, status, path);
}

void op_converter_add(struct op_converter *converter, const char *path)
{
	if (converter->paths.count < QUEUE_LIMIT)
		op_vector_push(&converter->paths, op_strdup(path));
}

struct op_error *op_converter_poll(struct op_converter *converter)
{
	op_strings *paths = &converter->paths;

	while (paths->count) {
		struct op_error *error = converter->child ? NULL : start(converter);
		int status = 0;

		if (!error && !waitpid(converter->child, &status, WNOHANG))
			break;
		if (!error)
			error = finish(converter, status);
		free(paths->items[0]);
		memmove(paths->items, paths->items + 1, --paths->count * sizeof(*paths->items));
		OP_TRY(error);
	}
	return NULL;
}

void op_converter_cleanup(struct op_converter *converter)
{
	if (converter->child) {
		while (waitpid(converter->child, NULL, 0) < 0 && errno == EINTR)
			;
		close(converter->output);
		converter->child = 0;
	}
	op_strings_cleanup(&converter->paths);
}
