// The memory trace of one slice. A thread of its own reads and writes it, because a read of /proc
// can block for as long as a process holds its address space locked.
#pragma once

#include "daemon/memory/news.h"
#include "libop/base/error.h"

struct op_memory_trace_options {
	uint64_t period;
	pid_t command; // a child of ours that stays unreaped while the trace runs, or 0
	const char *cgroup; // leave out processes that are not in or below it; or NULL
};

struct op_memory_trace;

// `dir` is the slice's. Nothing is read until op_memory_trace_start().
struct op_memory_trace *op_memory_trace_new(const struct op_memory_trace_options *options, int dir);
OP_CHECK struct op_error *op_memory_trace_start(struct op_memory_trace *trace);
// Takes the news's strings.
void op_memory_trace_tell(struct op_memory_trace *trace, struct op_news news);
// Has a reading taken and written, and waits a short while for that.
void op_memory_trace_sync(struct op_memory_trace *trace);
// Takes a last reading, ends every series and writes them. If that takes more than a few seconds,
// it leaves a notice, and nothing more is written.
void op_memory_trace_stop(struct op_memory_trace *trace);
// The next thing that the user should know, or NULL.
OP_CHECK struct op_error *op_memory_trace_notice(struct op_memory_trace *trace);
void op_memory_trace_free(struct op_memory_trace *trace);
