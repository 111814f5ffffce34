// Splits a profile's samples into the columns of a report: one for each event, CPU or thread.
#pragma once

#include "libop/base/error.h"
#include "pp/model/profile.h"

// What --merge adds together.
enum {
	OP_MERGE_CPU = 1,
	OP_MERGE_TID = 2,
	OP_MERGE_TGID = 4,
	OP_MERGE_UNIT_MASK = 8,
	OP_MERGE_LIB = 16,
};

// Adds the flags that a word of --merge stands for.
OP_CHECK struct op_error *op_merge_parse(const char *word, unsigned *merge);

enum op_axis { OP_AXIS_EVENT, OP_AXIS_CPU, OP_AXIS_TGID, OP_AXIS_TID };

struct op_column {
	uint32_t event;
	uint32_t value; // the CPU, tgid or tid, as the axis says
	uint64_t weight; // of all its samples: what its percentages are of
};

struct op_columns {
	enum op_axis axis; // what differs between the columns; OP_AXIS_EVENT if there is only one
	OP_VECTOR(struct op_column) list;
	op_u32_vector of_context; // for each of the profile's contexts, an index into `list`
};

// Fills a zeroed `columns`. More than one axis is an error. Call op_columns_cleanup() either way.
OP_CHECK struct op_error *op_columns_split(struct op_columns *columns,
					   const struct op_profile *profile, unsigned merge);
void op_columns_cleanup(struct op_columns *columns);
// Appends the contexts that have samples or calls. A selection can leave others, with no column.
void op_used_contexts(const struct op_profile *profile, op_u32_vector *contexts);

static inline uint32_t op_sample_column(const struct op_columns *columns,
					const struct op_profile_sample *sample)
{
	return columns->of_context.items[sample->context];
}
