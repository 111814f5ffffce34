// Where the collector's records come from: the kernel's rings, or a script in a test.
#pragma once

#include "daemon/source/stack_tops.h"
#include "daemon/source/wall_note.h"
#include "libop/base/cursor.h"
#include "libop/base/error.h"
#include "libop/proc/maps.h"

enum op_trace_type {
	OP_TRACE_SAMPLE,
	OP_TRACE_MAPPING, // of executable memory
	OP_TRACE_FORK, // a new process if tgid == tid, else a new thread
	OP_TRACE_COMM,
	OP_TRACE_EXEC, // has `comm` too
	OP_TRACE_EXIT, // of one thread
	OP_TRACE_KERNEL_SYMBOL, // BPF or other kernel code came or went
	OP_TRACE_CGROUP, // one was created
	OP_TRACE_LOST_SAMPLES,
	OP_TRACE_LOST_RECORDS, // of any type but samples
	OP_TRACE_THROTTLE,
	OP_TRACE_SWITCH, // only daemon/wall gets these
};

enum op_trace_switch { OP_SWITCH_IN, OP_SWITCH_PREEMPTED, OP_SWITCH_BLOCKED };

enum op_trace_abi { OP_ABI_NONE, OP_ABI_32, OP_ABI_64 };

struct op_trace_sample {
	uint32_t event; // an index into the events that were asked for
	uint64_t period;
	uint64_t ip;
	uint64_t cgroup; // its id, or 0 if the kernel does not say
	bool in_kernel;
	// Leaf first, without the kernel's context markers. Empty for an event without stacks.
	const uint64_t *kernel_chain;
	size_t kernel_depth;
	const uint64_t *user_chain; // by frame pointers
	size_t user_depth;
	enum op_trace_abi abi; // OP_ABI_NONE if there are no user registers
	const uint64_t *registers; // those of the register mask, lowest bit first
	struct op_bytes stack; // the valid part of the copy, from the user stack pointer up
	const struct op_wall_note *wall; // for wall time, whose only registers are sp and pc
};

struct op_trace_fork {
	uint32_t parent_tgid;
	uint32_t parent_tid;
};

struct op_trace_kernel_symbol {
	uint64_t address;
	uint32_t size;
	bool removed;
	const char *name;
};

struct op_trace_cgroup {
	uint64_t id;
	const char *path;
};

struct op_trace {
	enum op_trace_type type;
	uint64_t time;
	uint32_t tgid; // 0 for a task outside our PID namespace, or one that was already reaped
	uint32_t tid;
	uint32_t cpu;
	union {
		struct op_trace_sample sample;
		struct op_mapping mapping;
		struct op_trace_fork fork;
		const char *comm;
		struct op_trace_kernel_symbol kernel_symbol;
		struct op_trace_cgroup cgroup;
		uint64_t lost;
		enum op_trace_switch how;
	};
};

struct op_source;

struct op_source_type {
	// Takes in what has arrived, and returns a time before which nothing more will. That is a
	// little before now; once the source is disabled, it is now.
	uint64_t (*fetch)(struct op_source *source);
	// The oldest fetched record up to that time, valid until the next call. False if none.
	bool (*next)(struct op_source *source, struct op_trace *trace);
	// Starts or pauses sampling. Records about processes flow either way.
	struct op_error *(*enable)(struct op_source *source, bool on);
	// The CPU time that the profiled processes have used while it was enabled.
	uint64_t (*cpu_time)(struct op_source *source);
	void (*free)(struct op_source *source);
	// Samples once where it was asked to sample `factor` times, with periods to match. Only for
	// the whole system.
	struct op_error *(*slow_down)(struct op_source *source, uint32_t factor);
};

// The first member of each source's own struct.
struct op_source {
	const struct op_source_type *type;
	// Readable, until the next fetch(), when a record about a process has arrived or samples
	// are piling up. -1 if the source never needs to wake the collector.
	int wake_fd;
	struct op_stack_tops tops; // the collector fills it in, so that the source may keep less
	struct op_wall *wall; // NULL unless wall time is recorded
};

static inline void op_source_free(struct op_source *source)
{
	source->type->free(source);
}
OP_DEFINE_AUTO(op_source)
