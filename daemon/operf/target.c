#include "daemon/operf/target.h"

#include <errno.h>
#include <poll.h>
#include <sys/syscall.h>

#include "libop/base/file.h"
#include "libop/base/text.h"

enum { PROC_FILE_LIMIT = 4 << 20 };

// The buffer is left empty if the file cannot be read.
static void read_proc_file(pid_t pid, const char *name, struct op_buffer *contents)
{
	op_auto_free char *path = op_format("/proc/%d/%s", pid, name);
	op_auto(op_error) struct op_error *error =
		op_read_file(AT_FDCWD, path, PROC_FILE_LIMIT, contents);

	if (error)
		op_buffer_clear(contents);
}

static struct op_error *explain_refusal(pid_t pid, int code)
{
	op_auto(op_buffer) struct op_buffer status = { 0 };

	read_proc_file(pid, "status", &status);
	const char *line = strstr(op_buffer_as_text(&status), "\nTgid:");
	long tgid = line ? strtol(line + strlen("\nTgid:"), NULL, 10) : pid;
	if (tgid != pid)
		return op_error_new("%d is a thread of process %ld; give -p %ld, and report with "
				    "tid:%d",
				    pid, tgid, tgid, pid);
	if (code == ESRCH)
		return op_error_new("there is no process %d; check the number with ps", pid);
	if (code == ENOSYS)
		return op_error_new("-p needs Linux 5.3 or later; use -s, and report with tgid:%d",
				    pid);
	return op_error_sys(code, "cannot watch process %d", pid);
}

struct op_error *operf_target_watch(pid_t pid, int *ended)
{
	*ended = (int)syscall(SYS_pidfd_open, pid, 0);
	if (*ended < 0)
		return explain_refusal(pid, errno);
	if (poll(&(struct pollfd){ .fd = *ended, .events = POLLIN }, 1, 0) > 0)
		return op_error_new("process %d has already exited", pid);
	return NULL;
}

char *operf_target_describe(pid_t pid)
{
	op_auto(op_buffer) struct op_buffer arguments = { 0 };
	op_auto(op_buffer) struct op_buffer text = { 0 };
	op_auto(op_vector) OP_VECTOR(const char *) words = { 0 };

	read_proc_file(pid, "cmdline", &arguments);
	if (!arguments.size)
		return op_format("process %d", pid);
	// A process that rewrites its arguments may drop the last NUL.
	if (arguments.data[arguments.size - 1])
		op_buffer_string(&arguments, "");
	for (struct op_cursor cursor = op_cursor_over(arguments.data, arguments.size); cursor.left;)
		op_vector_push(&words, op_cursor_string(&cursor));
	op_vector_push(&words, NULL);
	op_append_command(&text, words.items);
	return op_strdup(op_buffer_as_text(&text));
}
