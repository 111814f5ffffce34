// Who calls whom, and how much. Arcs need no stacks, so pairs and call counts can fill them too.
#pragma once

#include "pp/model/call_tree.h"
#include "pp/model/columns.h"

struct op_arc {
	uint32_t caller; // functions
	uint32_t callee;
};

// Set `column_count`, and zero the rest.
struct op_arcs {
	size_t column_count;
	OP_VECTOR(struct op_arc) list;
	op_u64_vector weights; // arc by arc, one for each column
	struct op_map index;
};

// Adds each sample once to every arc on its stack, however often recursion repeats the arc.
// A column that has some of the profile's `calls` takes those instead of its stacks.
void op_arcs_add_stacks(struct op_arcs *arcs, const struct op_call_tree *tree,
			const struct op_profile *profile, const struct op_columns *columns);
void op_arcs_cleanup(struct op_arcs *arcs);

static inline uint64_t *op_arc_weights(const struct op_arcs *arcs, uint32_t arc)
{
	return &arcs->weights.items[arc * arcs->column_count];
}
