// Streams a sample file, holding one table in memory at a time.
#pragma once

#include "libop/base/error.h"
#include "libop/base/vector.h"
#include "libop/session/samples.h"

// What samples have in common.
struct op_context {
	uint32_t event; // 0 if its definition was in a damaged chunk
	uint32_t thread;
	uint32_t label_count;
	const struct op_label *labels;
};

// A stack is a path through these, from its leaf to parent 0.
struct op_node {
	uint32_t parent; // always a smaller id
	uint32_t frame;
};

// The vectors are indexed by id and grow as the table is read. Every id that they or a row hold is
// in range; entry 0, and any entry lost to damage, is zeros with empty strings.
struct op_sample_table {
	struct op_process_info process; // these and the threads' names may change until the end
	OP_VECTOR(struct op_thread_info) threads;
	OP_VECTOR(struct op_context) contexts;
	OP_VECTOR(struct op_frame) frames;
	OP_VECTOR(struct op_node) nodes;
};

struct op_sample_row {
	uint64_t time;
	uint64_t weight;
	uint64_t count;
	uint32_t context;
	uint32_t node;
	int32_t cpu;
	enum op_stack_end end;
};

struct op_arc_row {
	uint64_t weight;
	uint64_t count;
	uint32_t context;
	int32_t cpu;
	uint32_t caller; // frames
	uint32_t callee;
};

// Any function may be NULL. Strings stay valid until table_end returns.
struct op_sample_visitor {
	// Called with only the process's id known. Returning false skips the table, and its end.
	bool (*table_begin)(void *self, const struct op_sample_table *table);
	void (*rows)(void *self, const struct op_sample_table *table,
		     const struct op_sample_row *rows, size_t count);
	void (*arc)(void *self, const struct op_sample_table *table, const struct op_arc_row *arc);
	// A record of a type that the reader does not know.
	void (*other)(void *self, const struct op_sample_table *table,
		      const struct op_record *record);
	void (*table_end)(void *self, const struct op_sample_table *table);
};

// Reads a growing file a piece at a time. It keeps the current table, and no descriptor.
struct op_sample_tail;

struct op_sample_tail *op_sample_tail_new(const struct op_sample_visitor *visitor, void *self);
// Visits what has been appended since the last call. Damage is skipped in silence.
OP_CHECK struct op_error *op_sample_tail_read(struct op_sample_tail *tail, int dir,
					      const char *name);
// Ends the current table.
void op_sample_tail_free(struct op_sample_tail *tail);

// Reads all that is whole. If anything was not, `*damage` becomes a warning for the user.
OP_CHECK struct op_error *op_sample_file_read(int dir, const char *name,
					      const struct op_sample_visitor *visitor, void *self,
					      struct op_error **damage);
