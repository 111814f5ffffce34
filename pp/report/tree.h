// opreport --tree: the call tree, pruned and drawn.
#pragma once

#include "pp/model/call_tree.h"
#include "pp/report/table.h"
#include "pp/report/tally.h"

struct op_tree_options {
	struct op_view_options view;
	bool inverted; // the tree has been through op_call_tree_invert()
	size_t row_limit; // if not 0, the threshold is chosen and chains are shortened to fit this
};

// What was left out.
struct op_tree_pruning {
	double threshold;
	size_t hidden; // nodes below the threshold or past the last row
	size_t skipped; // nodes in the middle of chains
};

// Fills an empty table.
struct op_tree_pruning op_tree_table(struct op_table *table, const struct op_profile *profile,
				     const struct op_columns *columns,
				     const struct op_call_tree *tree,
				     const struct op_tree_options *options);
