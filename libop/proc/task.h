// Facts about a process or thread, from /proc. Any of these can fail because it has just ended.
#pragma once

#include <sys/types.h>

#include "libop/base/buffer.h"
#include "libop/base/memory.h"
#include "libop/base/vector.h"

enum { OP_COMM_SIZE = 64 }; // kernel threads have longer names than the usual 15 bytes

struct op_proc_path {
	char text[64];
};

struct op_proc_path op_proc_path(pid_t tid, const char *name);

enum { OP_PROC_TEXT_SIZE = 4096 };
// The start of a file, with a NUL after it. Gives its length, which is 0 on failure.
size_t op_proc_read_start(pid_t tid, const char *name, char text[OP_PROC_TEXT_SIZE]);
// A whole file of up to 4 MiB, kept in `text`; or "" if it cannot be read.
const char *op_proc_read(pid_t tid, const char *name, struct op_buffer *text);

struct op_task_stat {
	char comm[OP_COMM_SIZE];
	char state; // 'R', 'S', 'Z' and so on
	uint32_t parent;
	uint64_t faults; // minor and major
	uint64_t start; // on CLOCK_BOOTTIME, to the clock tick
};

bool op_task_stat_parse(const char *text, struct op_task_stat *stat);
bool op_proc_stat(pid_t tid, struct op_task_stat *stat);

static inline bool op_task_is_dead(const struct op_task_stat *stat)
{
	return stat->state == 'Z' || stat->state == 'X';
}

// How long the thread has waited for a CPU in all its life, but for a wait that still goes on.
bool op_proc_run_delay(pid_t tid, uint64_t *delay);
bool op_run_delay_parse(const char *text, uint64_t *delay);

struct op_task_status {
	uid_t uid; // those that its files get
	gid_t gid;
	uint32_t inner_tgid; // as the task itself sees them
	uint32_t inner_tid;
	bool nested; // its PID namespace is below that of /proc
};

bool op_task_status_parse(const char *text, struct op_task_status *status);
bool op_proc_status(pid_t tid, struct op_task_status *status);

// The command line as a shell would need it, cut at 4 KiB; or NULL. The caller frees it.
char *op_proc_command(pid_t tid);

// Append the ids of all processes, and of one process's threads.
void op_proc_processes(op_u32_vector *tgids);
void op_proc_threads(pid_t tgid, op_u32_vector *tids);

// Reads another process's memory without stopping it. False, with errno set, unless all was read.
bool op_proc_read_memory(pid_t tid, uint64_t address, void *data, size_t size);

enum { OP_SPAN_LIMIT = 8 };
// The same for several places at once, one after the other into `data`. Sets their total size.
bool op_proc_read_spans(pid_t tid, const struct op_memory_span *spans, size_t count, void *data,
			size_t *size);
