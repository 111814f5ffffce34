// A page's profiles as one set of tables, in which what the sides have in common is stored once.
// Ids count from 1. Strings are the tables' own, so equal ones have equal pointers.
#pragma once

#include "libop/base/clock.h"
#include "libop/base/intern.h"
#include "pp/viewer/page.h"

struct op_page_event {
	const char *name;
	const char *unit;
	double nanoseconds; // that an amount of 1 stands for, or 0
};

// These are keys of struct op_intern, so they have no padding.
struct op_page_process {
	const char *name;
	const char *cgroup;
	uint32_t pid;
	uint32_t instance; // the profile's id, or 0 if it stands for several
};

struct op_page_thread {
	const char *name;
	uint32_t tid;
	uint32_t process;
};

struct op_page_function {
	const char *name;
	const char *long_name;
	const char *image;
	uint64_t named;
};

struct op_page_frame {
	uint32_t function;
	uint32_t category;
};

struct op_page_node {
	uint32_t parent; // always a smaller id; 0 for a root
	uint32_t frame;
};

struct op_page_context {
	const char *state;
	uint32_t side;
	uint32_t event;
	uint32_t thread;
	uint32_t cut;
};

struct op_page_sample {
	uint32_t context;
	uint32_t node;
	uint32_t place; // or 0
	uint64_t time; // in milliseconds from its side's start
	double stretch; // wall time: the milliseconds up to `time` that it stands for
	double amount;
};

// A traced function, or the calls to it from one caller.
struct op_page_calls {
	uint32_t context;
	uint32_t caller; // or 0
	uint32_t function;
	uint64_t count;
	uint64_t total; // nanoseconds on the stack; 0 with a caller
};

// All zeros is empty.
struct op_page_tables {
	struct op_intern strings;
	struct op_intern event_keys;
	OP_VECTOR(struct op_page_event) events; // by id - 1
	struct op_intern processes;
	struct op_intern threads;
	struct op_intern functions;
	struct op_intern frames;
	struct op_intern nodes;
	struct op_intern contexts;
	OP_VECTOR(struct op_page_sample) samples;
	OP_VECTOR(struct op_page_calls) calls;
	op_u32_vector function_of; // for each function of the last side

	uint64_t start; // of the last side, in nanoseconds since 1970, or 0
	uint64_t length; // in milliseconds; 0 if there are no times
	uint64_t step; // likewise, of a bucket. Before reducing, the least that makes sense.
	op_strings reductions;
};

// `place_of` is for each location of the last side, or NULL.
void op_page_tables_build(struct op_page_tables *tables, const struct op_page *page,
			  const uint32_t *place_of);
void op_page_tables_cleanup(struct op_page_tables *tables);

// The id of a process of the page's only profile, or of those with its name in a comparison.
uint32_t op_page_add_process(struct op_page_tables *tables, const struct op_page *page,
			     const struct op_profile *profile, uint32_t process);

// In milliseconds from the start. An unknown time counts as the start.
static inline uint64_t op_page_time(const struct op_page_tables *tables, uint64_t time)
{
	return time > tables->start ? (time - tables->start) / OP_MILLISECOND : 0;
}

#define op_page_add(table, type, ...) \
	op_intern_add(table, &(struct type){ __VA_ARGS__ }, sizeof(struct type))
