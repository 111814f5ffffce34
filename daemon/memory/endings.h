// What the kernel still tells of threads and processes that have exited.
#pragma once

#include <sys/types.h>

#include "libop/base/map.h"
#include "libop/proc/exits.h"

struct op_endings {
	int socket; // -1 without the privilege
	struct op_map exits[2]; // by tid: the newer, and those that are about to be forgotten
	uint64_t next_sweep;
};

void op_endings_init(struct op_endings *endings);
void op_endings_cleanup(struct op_endings *endings);
// Takes in the exits so far. The kernel tells of each here before it tells the collector.
void op_endings_gather(struct op_endings *endings);
// Gives a thread's exit, once.
bool op_endings_take(struct op_endings *endings, uint32_t tid, struct op_exit *exit);

// The highest resident size of an unreaped child, of what it was before any exec, and of its own
// children. False until it has finished exiting.
bool op_child_peak(pid_t child, uint64_t *peak);
