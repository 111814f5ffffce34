// What the collector tells the memory trace about processes and threads.
#pragma once

#include "libop/proc/task.h"
#include "libop/session/samples.h"

enum op_news_type {
	OP_NEWS_PROCESS, // is new or has changed. It replaces any other with its tgid.
	OP_NEWS_PROCESS_END,
	OP_NEWS_THREAD, // likewise
	OP_NEWS_THREAD_END,
	OP_NEWS_STACK, // a sample showed a thread's stack pointer
};

struct op_news {
	enum op_news_type type;
	uint32_t tid;
	struct op_process_id process;
	union {
		uint64_t parent;
		uint64_t thread_start;
		uint64_t time; // of an end
		uint64_t stack_pointer;
	};
	char *name; // these three are owned, and may be NULL
	char *executable;
	char *cgroup;
	bool generates_code; // the process may be a JVM
};
