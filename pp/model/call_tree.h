// A profile's stacks as one tree of functions, which is what every consumer of stacks starts from.
// Samples that --focus and --ignore reject are gone by then: see selection.h.
#pragma once

#include "libop/base/intern.h"
#include "libop/base/map.h"
#include "pp/model/category.h"
#include "pp/model/columns.h"

// The first frame of every stack that is known to lack its root.
#define OP_CUT_FRAME "[cut]"

enum { OP_CYCLE_LIMIT = 32 }; // the most frames in a cycle that can be collapsed

struct op_call_tree_options {
	bool inlined; // inlined functions are frames; this needs OP_LOAD_LINES
	// Frames that repeat those just before them are dropped: a;b;b;c and a;b;a;b;c both become
	// a;b;c. Every function keeps its total and its own samples.
	bool collapse_recursion;
	bool sites; // calls of one function are separate nodes if their op_tree_site differs
};

// All that a viewer shows of a frame.
struct op_tree_site {
	uint32_t function;
	uint32_t host; // the function whose code it lies in: itself, unless it is inlined
	uint32_t inline_depth;
	uint32_t line; // one of the profile's lines, or 0
	enum op_category category;
};

struct op_call_node {
	uint32_t parent; // always a smaller id
	uint32_t function;
	uint32_t site; // 0 without the `sites` option, and once the tree is inverted
};

// Node 0 has no function, and is the parent of all roots.
struct op_call_tree {
	OP_VECTOR(struct op_call_node) nodes;
	bool inlined; // as in its options
	op_u32_vector of_sample; // for each of the profile's samples, the node of its leaf
	struct op_intern sites;
};

// Fills a zeroed tree. It may add OP_CUT_FRAME to the profile's functions.
void op_call_tree_build(struct op_call_tree *tree, struct op_profile *profile,
			const struct op_call_tree_options *options);
// Turns each stack round, so that the roots are the functions that were running.
void op_call_tree_invert(struct op_call_tree *tree);
void op_call_tree_cleanup(struct op_call_tree *tree);

// Replaces the contents of `path` with the nodes from a root down to `node`.
void op_call_tree_path(const struct op_call_tree *tree, uint32_t node, op_u32_vector *path);

// Needs the `sites` option.
static inline const struct op_tree_site *op_call_tree_site(const struct op_call_tree *tree,
							   uint32_t node)
{
	return op_intern_get(&tree->sites, tree->nodes.items[node].site);
}

struct op_call_weight {
	uint64_t total; // with all the nodes under it
	uint64_t self;
};

// Each node's weight in one column. The caller frees them.
struct op_call_weight *op_call_tree_weigh(const struct op_call_tree *tree,
					  const struct op_profile *profile,
					  const struct op_columns *columns, size_t column);

bool op_stack_is_cut(enum op_stack_end end);
