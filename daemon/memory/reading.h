// What every part of a reading shares, and the parts that belong to no one process.
#pragma once

#include "libop/base/intern.h"
#include "libop/proc/cgroup.h"
#include "libop/session/memory_writer.h"

typedef OP_VECTOR(struct op_error *) op_errors;

static inline void op_errors_cleanup(op_errors *errors)
{
	op_vector_each(error, errors)
		op_error_free(*error);
	op_vector_cleanup(errors);
}

struct op_cgroup_memory {
	uint64_t usage;
	uint64_t limit; // the least of its own and those above it
};

struct op_reading {
	struct op_memory_writer *writer;
	uint64_t time;
	op_errors notices;
	struct op_cgroup_mount mount; // of the memory controller; zeros if there is none
	struct op_intern cgroup_paths; // those that were read at this time
	OP_VECTOR(struct op_cgroup_memory) cgroups;
	char text[16 << 10];
};

void op_reading_init(struct op_reading *reading, uint64_t period);
void op_reading_cleanup(struct op_reading *reading);
// What follows has this time, or the earliest that keeps the readings in order.
void op_reading_begin(struct op_reading *reading, uint64_t time);

// The start of a small file, valid until the next call. "" if it cannot be read.
const char *op_reading_text(struct op_reading *reading, const char *path);
// A field of such a text, or OP_MEMORY_GAP.
uint64_t op_reading_field(const char *text, const char *key);

// Gives the machine's id as an owner.
uint32_t op_reading_machine(struct op_reading *reading);
// Sets the usage and limit of the owner's memory cgroup, which is read once for all its processes.
void op_reading_cgroup(struct op_reading *reading, uint32_t owner, const char *path);
