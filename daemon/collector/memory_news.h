// Keeps the slice's memory trace informed. All of these do nothing if there is none.
#pragma once

#include "daemon/collector/process.h"

// Of a new or changed process, and of `thread` unless that is NULL.
void op_news_of_process(const struct op_slice *slice, const struct op_process *process,
			const struct op_thread *thread);
// The same with all its threads.
void op_news_of_whole_process(const struct op_slice *slice, const struct op_process *process);
// Of a thread's exit, and of the process's if that was its last.
void op_news_of_exit(const struct op_slice *slice, const struct op_process *process,
		     const struct op_trace *trace);
// Of a process that is forgotten or replaced.
void op_news_of_end(const struct op_slice *slice, const struct op_process *process, uint64_t time);
void op_news_of_sample(const struct op_slice *slice, const struct op_process *process,
		       const struct op_trace *trace);
