// What a slice's memory file holds: series of timed values, each with an owner and a measure.
// memory_writer.h writes it and memory_reader.h reads it. Conventions are as in info.h.
#pragma once

#include "libop/base/vector.h"
#include "libop/session/info.h"
#include "libop/session/samples.h"

enum op_memory_owner_kind { OP_OWNER_MACHINE, OP_OWNER_PROCESS, OP_OWNER_THREAD, OP_OWNER_COUNT };

// `kind`, `process`, `tid` and `thread_start` identify an owner. Its last strings hold.
struct op_memory_owner {
	enum op_memory_owner_kind kind;
	struct op_process_id process; // as in the sample files; zeros for the machine
	uint32_t tid; // 0 unless it is a thread
	uint64_t thread_start;
	const char *name; // a process's comm, or a thread's name
	const char *cgroup; // of a process
	const char *executable; // of a process: its path
};

// These numbers are on users' disks: add only at the end.
enum op_measure {
	// Of the machine.
	OP_MEASURE_TOTAL,
	OP_MEASURE_USED, // total less available
	OP_MEASURE_FREE,
	OP_MEASURE_AVAILABLE,
	OP_MEASURE_CACHE,
	OP_MEASURE_SWAP_TOTAL,
	OP_MEASURE_SWAP_USED,
	OP_MEASURE_SLAB,
	OP_MEASURE_KERNEL_STACKS,
	OP_MEASURE_PAGE_TABLES,
	OP_MEASURE_VMALLOC,
	// Of a process.
	OP_MEASURE_RESIDENT,
	OP_MEASURE_ANONYMOUS,
	OP_MEASURE_FILE,
	OP_MEASURE_SHARED,
	OP_MEASURE_SWAP,
	OP_MEASURE_PEAK, // the kernel's high-water mark of resident
	OP_MEASURE_PROPORTIONAL,
	OP_MEASURE_REGION, // resident. Qualifier: an OP_REGION_ word, or an image's path.
	OP_MEASURE_CGROUP_USAGE,
	OP_MEASURE_CGROUP_LIMIT, // no series, or a gap, if there is no limit
	// Of a process that is a JVM.
	OP_MEASURE_HEAP_USED,
	OP_MEASURE_HEAP_COMMITTED,
	OP_MEASURE_METASPACE_USED,
	OP_MEASURE_METASPACE_COMMITTED,
	OP_MEASURE_COLLECTIONS, // since it started. Qualifier: the collector.
	OP_MEASURE_COLLECTION_TIME, // likewise
	// Of a thread.
	OP_MEASURE_STACK_RESERVED,
	OP_MEASURE_STACK_RESIDENT,
	OP_MEASURE_STACK_DEEPEST,
	OP_MEASURE_FIRST_TOUCHED, // from its page faults, so far
	OP_MEASURE_COUNT
};

#define OP_REGION_HEAP "heap"
#define OP_REGION_STACKS "stacks"
#define OP_REGION_JIT "jit-code"
#define OP_REGION_ANONYMOUS "other-anonymous"

const char *op_measure_name(enum op_measure measure); // a stable word: "heap-used"
enum op_unit op_measure_unit(enum op_measure measure);
const char *op_memory_owner_kind_name(enum op_memory_owner_kind kind); // "process"

// A value holds until the series' next point. These two are not values.
#define OP_MEMORY_GAP UINT64_MAX // unknown from here on
#define OP_MEMORY_END (UINT64_MAX - 1) // its owner has gone, or the trace has stopped

static inline bool op_memory_is_value(uint64_t value)
{
	return value < OP_MEMORY_END;
}

struct op_memory_point {
	uint64_t time;
	uint64_t value; // holds until the next point; test it with op_memory_is_value()
};

typedef OP_VECTOR(struct op_memory_point) op_memory_points;

// Starts each chunk.
struct op_memory_part {
	uint64_t serial; // from 0, so that a reader sees a loss
	uint64_t period; // between readings, as it was asked for
};

struct op_memory_series_info {
	uint32_t id; // from 1, as are owners' ids
	uint32_t owner;
	uint32_t measure; // an enum op_measure, or one that is newer than this reader
	const char *qualifier; // "" for most measures
};

void op_memory_part_put(struct op_buffer *out, const struct op_memory_part *part);
bool op_memory_part_get(struct op_cursor fields, struct op_memory_part *part);
void op_memory_owner_put(struct op_buffer *out, uint32_t id, const struct op_memory_owner *owner);
bool op_memory_owner_get(struct op_cursor fields, uint32_t *id, struct op_memory_owner *owner);
void op_memory_series_info_put(struct op_buffer *out, const struct op_memory_series_info *series);
bool op_memory_series_info_get(struct op_cursor fields, struct op_memory_series_info *series);
// A reading's fields are its time, then any number of these.
void op_memory_change_put(struct op_buffer *out, uint32_t series, uint64_t value);
bool op_memory_change_next(struct op_cursor *fields, uint32_t *series, uint64_t *value);

// An owner's identity with no padding, for hashing.
struct op_memory_owner_key {
	struct op_process_id process;
	uint64_t thread_start;
	uint32_t tid;
	uint32_t kind;
};

static inline struct op_memory_owner_key op_memory_owner_key(const struct op_memory_owner *owner)
{
	return (struct op_memory_owner_key){ owner->process, owner->thread_start, owner->tid,
					     owner->kind };
}
