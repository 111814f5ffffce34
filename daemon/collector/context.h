// The parts of the collector that serve every process.
#pragma once

#include "daemon/collector/kernel_frames.h"
#include "daemon/collector/output.h"
#include "daemon/collector/spent_logs.h"
#include "libop/proc/memory.h"

struct op_collector_context {
	const struct op_collector_options *options;
	struct op_slice slice;
	struct op_images *images;
	struct op_kernel_frames *kernel;
	struct op_outputs outputs;
	struct op_stack_tops *stack_tops;
	struct op_log_dir *log_dir; // or NULL
	struct op_spent_logs spent_logs;
	uint64_t next_quota_check;
	struct op_frame frames[OP_STACK_DEPTH_LIMIT]; // of the sample being stored
	struct op_memory_cache memory; // what was read in this round
	uint64_t reading_until; // while code comes from a JVM's memory
	uint64_t hurry_until; // while what samples refer to changes quickly
	uint32_t jvm_event_slices[OP_SAMPLING_KINDS]; // the last slice that described each
	uint64_t round; // counts fetches from the source; a log is read at most once in each
	uint64_t horizon; // every record before this time has been handled, or is in a backlog
};
