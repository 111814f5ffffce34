// Reads a running process's memory through a small cache, since a system call costs far more than
// the bytes around the few that are wanted.
#pragma once

#include <sys/types.h>

#include "libop/base/memory.h"

// All zeros is an empty cache, which any number of processes can share.
struct op_memory_cache {
	struct op_memory_block *blocks;
	uint64_t generation;
};

// As op_proc_read_memory(), but the bytes may be as old as the last op_memory_cache_expire().
bool op_memory_cache_read(struct op_memory_cache *cache, pid_t tid, uint64_t address, void *data,
			  size_t size);
void op_memory_cache_expire(struct op_memory_cache *cache);
void op_memory_cache_cleanup(struct op_memory_cache *cache);
