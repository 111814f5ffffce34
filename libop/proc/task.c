#include "libop/proc/task.h"

#include <errno.h>
#include <stdio.h>
#include <sys/uio.h>

#include "libop/base/clock.h"
#include "libop/base/file.h"
#include "libop/base/io.h"
#include "libop/base/text.h"

enum { PARENT_FIELD = 4, MINOR_FIELD = 10, MAJOR_FIELD = 12, START_FIELD = 22 };
enum { FILE_LIMIT = 4 << 20 };

struct op_proc_path op_proc_path(pid_t tid, const char *name)
{
	struct op_proc_path path;

	snprintf(path.text, sizeof(path.text), "/proc/%d/%s", tid, name);
	return path;
}

size_t op_proc_read_start(pid_t tid, const char *name, char text[OP_PROC_TEXT_SIZE])
{
	return op_read_head(op_proc_path(tid, name).text, text, OP_PROC_TEXT_SIZE);
}

const char *op_proc_read(pid_t tid, const char *name, struct op_buffer *text)
{
	op_auto(op_error) struct op_error *error =
		op_read_file(AT_FDCWD, op_proc_path(tid, name).text, FILE_LIMIT, text);

	return error ? "" : op_buffer_as_text(text);
}

bool op_task_stat_parse(const char *text, struct op_task_stat *stat)
{
	// The name may hold anything, parentheses too.
	const char *name = strchr(text, '(');
	const char *at = strrchr(text, ')');

	if (!name || !at || at < name || at[1] != ' ')
		return false;
	snprintf(stat->comm, sizeof(stat->comm), "%.*s", (int)(at - name - 1), name + 1);
	stat->state = at[2];
	for (int field = 3; (at = strchr(at + 1, ' ')); field++) {
		if (field == PARENT_FIELD)
			stat->parent = strtoul(at, NULL, 10);
		if (field == MINOR_FIELD)
			stat->faults = strtoull(at, NULL, 10);
		if (field == MAJOR_FIELD)
			stat->faults += strtoull(at, NULL, 10);
		if (field == START_FIELD) {
			stat->start = strtoull(at, NULL, 10) * (OP_SECOND / sysconf(_SC_CLK_TCK));
			return true;
		}
	}
	return false;
}

bool op_proc_stat(pid_t tid, struct op_task_stat *stat)
{
	char text[OP_PROC_TEXT_SIZE];
	char name[32];

	// The thread's own file, because the process's adds up the times of all its threads.
	snprintf(name, sizeof(name), "task/%d/stat", tid);
	return op_proc_read_start(tid, name, text) && op_task_stat_parse(text, stat);
}

bool op_run_delay_parse(const char *text, uint64_t *delay)
{
	const char *gap = strchr(text, ' ');

	if (!gap || gap[1] < '0' || gap[1] > '9')
		return false;
	*delay = strtoull(gap, NULL, 10);
	return true;
}

bool op_proc_run_delay(pid_t tid, uint64_t *delay)
{
	char text[OP_PROC_TEXT_SIZE];

	return op_proc_read_start(tid, "schedstat", text) && op_run_delay_parse(text, delay);
}

// The last number on the line that starts with `key`.
static bool last_number(const char *text, const char *key, uint32_t *value)
{
	const char *line = strstr(text, key);
	const char *end = line ? strchr(line + 1, '\n') : NULL;
	const char *tab = end ? memrchr(line, '\t', end - line) : NULL;

	if (tab)
		*value = strtoul(tab + 1, NULL, 10);
	return tab;
}

bool op_task_status_parse(const char *text, struct op_task_status *status)
{
	const char *ids = strstr(text, "\nNSpid:\t");

	ids = ids ? strpbrk(strchr(ids, '\t') + 1, "\t\n") : NULL;
	status->nested = ids && *ids == '\t';
	return last_number(text, "\nUid:", &status->uid) &&
	       last_number(text, "\nGid:", &status->gid) &&
	       (last_number(text, "\nNStgid:", &status->inner_tgid) ||
		last_number(text, "\nTgid:", &status->inner_tgid)) &&
	       (last_number(text, "\nNSpid:", &status->inner_tid) ||
		last_number(text, "\nPid:", &status->inner_tid));
}

bool op_proc_status(pid_t tid, struct op_task_status *status)
{
	op_auto(op_buffer) struct op_buffer text = { 0 };

	// The inner ids come after the list of groups, which can fill many pages.
	return op_task_status_parse(op_proc_read(tid, "status", &text), status);
}

char *op_proc_command(pid_t tid)
{
	op_auto(op_vector) OP_VECTOR(const char *) words = { 0 };
	op_auto(op_buffer) struct op_buffer command = { 0 };
	char text[OP_PROC_TEXT_SIZE];
	size_t length = op_proc_read_start(tid, "cmdline", text);

	// A program that sets its own title leaves NULs behind it.
	while (length && !text[length - 1])
		length--;
	if (!length)
		return NULL;
	for (size_t at = 0; at < length; at += strlen(text + at) + 1)
		op_vector_push(&words, text + at);
	op_vector_push(&words, NULL);
	op_append_command(&command, words.items);
	return op_strdup(op_buffer_as_text(&command));
}

static void list_ids(const char *directory, op_u32_vector *ids)
{
	op_auto(op_strings) op_strings names = { 0 };

	op_error_free(op_list_directory(AT_FDCWD, directory, &names));
	op_vector_each(name, &names)
		if (**name >= '1' && **name <= '9')
			op_vector_push(ids, strtoul(*name, NULL, 10));
}

void op_proc_processes(op_u32_vector *tgids)
{
	list_ids("/proc", tgids);
}

void op_proc_threads(pid_t tgid, op_u32_vector *tids)
{
	list_ids(op_proc_path(tgid, "task").text, tids);
}

bool op_proc_read_spans(pid_t tid, const struct op_memory_span *spans, size_t count, void *data,
			size_t *size)
{
	struct iovec there[OP_SPAN_LIMIT];
	struct iovec here = { data, 0 };

	for (size_t i = 0; i < count; i++) {
		there[i] = (struct iovec){ (void *)(uintptr_t)spans[i].address, spans[i].size };
		here.iov_len += spans[i].size;
	}
	ssize_t got = process_vm_readv(tid, &here, 1, there, count, 0);
	*size = here.iov_len;
	if (got >= 0 && (size_t)got != *size)
		errno = EFAULT;
	return (size_t)got == *size;
}

bool op_proc_read_memory(pid_t tid, uint64_t address, void *data, size_t size)
{
	return op_proc_read_spans(tid, &(struct op_memory_span){ address, size }, 1, data, &size);
}
