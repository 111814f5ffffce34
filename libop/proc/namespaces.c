#include "libop/proc/namespaces.h"

#include "libop/base/clock.h"
#include "libop/base/file.h"
#include "libop/base/text.h"
#include "libop/proc/task.h"

// The kernel gives its first cgroup namespace a fixed number.
#define FIRST_CGROUP_NAMESPACE "cgroup:[4026531835]"

enum { ANCESTOR_LIMIT = 32 };

static char *read_link(pid_t tid, const char *name)
{
	return op_read_link(AT_FDCWD, op_proc_path(tid, name).text);
}

bool op_clock_offset_parse(const char *text, int64_t *offset)
{
	const char *numbers = op_after_prefix(text, "monotonic ");
	char *end;

	if (!numbers)
		return false;
	int64_t seconds = strtoll(numbers, &end, 10);
	int64_t nanoseconds = strtoll(end, &end, 10);
	return *end == '\n' && !__builtin_mul_overflow(seconds, (int64_t)OP_SECOND, offset) &&
	       !__builtin_add_overflow(*offset, nanoseconds, offset);
}

bool op_proc_childrens_clock_offset(pid_t tid, int64_t *offset)
{
	op_auto(op_buffer) struct op_buffer text = { 0 };

	return op_clock_offset_parse(op_proc_read(tid, "timens_offsets", &text), offset);
}

// If the task has made a new namespace for its children, only an ancestor describes its own.
bool op_proc_clock_offset(pid_t tid, int64_t *offset)
{
	op_auto_free char *own = read_link(tid, "ns/time");
	struct op_task_stat stat;

	for (int i = 0; i < ANCESTOR_LIMIT; i++) {
		op_auto_free char *described = read_link(tid, "ns/time_for_children");

		if (!own || (described && op_equal(own, described)))
			return op_proc_childrens_clock_offset(tid, offset);
		if (!op_proc_stat(tid, &stat))
			break;
		tid = (pid_t)stat.parent;
	}
	return false;
}

int64_t op_own_clock_offset(void)
{
	int64_t offset;

	return op_proc_clock_offset(getpid(), &offset) ? offset : 0;
}

bool op_proc_is_root_for(pid_t tid, uid_t user)
{
	op_auto_free char *theirs = read_link(tid, "ns/user");
	op_auto_free char *ours = read_link(getpid(), "ns/user");
	op_auto(op_buffer) struct op_buffer text = { 0 };

	// Read from within, the map would be in the terms of the namespace above.
	if (!theirs || !ours || op_equal(theirs, ours))
		return false;
	for (const char *line = op_proc_read(tid, "uid_map", &text); line && *line;) {
		char *end;
		unsigned long inside = strtoul(line, &end, 10);

		if (end != line && !inside)
			return strtoul(end, NULL, 10) == user;
		line = strchr(end + (end == line), '\n');
	}
	return false;
}

bool op_sees_all_cgroups(void)
{
	op_auto_free char *name = read_link(getpid(), "ns/cgroup");

	return !name || op_equal(name, FIRST_CGROUP_NAMESPACE);
}

struct op_error *op_proc_check_mount(void)
{
	op_auto_free char *self = op_read_link(AT_FDCWD, "/proc/self");
	struct op_task_status status;

	if (self && op_proc_status((pid_t)strtol(self, NULL, 10), &status) && !status.nested)
		return NULL;
	return op_error_new("/proc is missing or belongs to another PID namespace; mount this "
			    "one's, as 'unshare --mount-proc' does");
}
