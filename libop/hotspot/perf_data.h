// Reads a JVM's heap, metaspace and collections from its own performance counters: the file
// /tmp/hsperfdata_USER/PID that jstat reads. The JVM is not disturbed. The file is another user's,
// and may hold anything or shrink at any time.
//
// Some collectors update these only at a collection, so heap used may be as of the last one.
#pragma once

#include <sys/types.h>

#include "libop/base/buffer.h"
#include "libop/base/error.h"
#include "libop/session/memory_writer.h"

enum { OP_JVM_COLLECTOR_LIMIT = 8, OP_PERF_DATA_LIMIT = 2 << 20 };

struct op_jvm_collector {
	char name[64];
	uint64_t collections;
	uint64_t time; // in nanoseconds
};

// Sizes are in bytes. What the JVM does not publish is OP_MEMORY_GAP.
struct op_jvm_memory {
	uint64_t heap_used;
	uint64_t heap_committed;
	uint64_t metaspace_used;
	uint64_t metaspace_committed;
	struct op_jvm_collector collectors[OP_JVM_COLLECTOR_LIMIT]; // unused ones have no name
};

// False if the bytes are not counters, or the JVM has not finished setting them up.
bool op_perf_data_parse(struct op_bytes bytes, struct op_jvm_memory *memory);

// Finds and opens the counters of a process, in a container or not. The caller closes `*fd`.
// It reads the process's maps, so keep the descriptor. If the process has no counters, the code is
// ENOENT and the message suits a notice; a JVM that has only just started has none yet.
OP_CHECK struct op_error *op_perf_data_open(pid_t pid, int *fd);
// Reads them and sets the JVM's series of `owner`. If it cannot, they get gaps and it gives false.
bool op_perf_data_record(int fd, struct op_memory_writer *writer, uint32_t owner);
