#include "pp/model/arcs.h"

// The arc's index in `list`. A new one has no weight.
static uint32_t find_or_add(struct op_arcs *arcs, struct op_arc arc)
{
	uint64_t key = op_pair(arc.caller, arc.callee);
	uint32_t known = op_map_get(&arcs->index, key);

	if (known)
		return known - 1;
	op_vector_push(&arcs->list, arc);
	op_vector_extend(&arcs->weights, arcs->list.count * arcs->column_count);
	op_map_put(&arcs->index, key, arcs->list.count);
	return arcs->list.count - 1;
}

struct visit {
	uint32_t first_child; // of those not yet visited
	uint32_t next_sibling;
	uint32_t arc; // its index + 1, if this node is the outermost of its stack on that arc
};

static void find_outermost(struct op_arcs *arcs, const struct op_call_tree *tree,
			   struct visit *visits)
{
	const struct op_call_node *nodes = tree->nodes.items;
	op_auto(op_vector) OP_VECTOR(bool) on_stack = { 0 };

	op_each_id(id, &tree->nodes) {
		visits[id].next_sibling = visits[nodes[id].parent].first_child;
		visits[nodes[id].parent].first_child = id;
	}
	for (uint32_t at = 0; at || visits[0].first_child;) {
		uint32_t child = visits[at].first_child;

		if (!child) {
			if (visits[at].arc)
				on_stack.items[visits[at].arc - 1] = false;
			at = nodes[at].parent;
			continue;
		}
		visits[at].first_child = visits[child].next_sibling;
		if (at) {
			uint32_t arc = find_or_add(
				arcs, (struct op_arc){ nodes[at].function, nodes[child].function });

			op_vector_extend(&on_stack, arcs->list.count);
			visits[child].arc = on_stack.items[arc] ? 0 : arc + 1;
			on_stack.items[arc] = true;
		}
		at = child;
	}
}

static void add_weight(struct op_arcs *arcs, struct op_arc arc, size_t column, uint64_t weight)
{
	uint32_t index = find_or_add(arcs, arc);

	op_weight_add(&op_arc_weights(arcs, index)[column], weight);
}

static void add_call(struct op_arcs *arcs, const struct op_profile *profile,
		     const struct op_profile_sample *call, size_t column, bool inlined)
{
	struct op_profile_sample site = { .node = profile->nodes.items[call->node].parent };
	const struct op_profile_line *lines = profile->lines.items;
	struct op_arc arc = { op_sample_function(profile, &site, inlined),
			      op_sample_function(profile, call, false) };

	add_weight(arcs, arc, column, call->weight);
	// The callee's address lies in the functions that are inlined there too.
	for (uint32_t line = inlined ? op_sample_leaf(profile, call)->line : 0; lines[line].caller;
	     line = lines[line].caller) {
		arc = (struct op_arc){ lines[lines[line].caller].function, lines[line].function };
		add_weight(arcs, arc, column, call->weight);
	}
}

void op_arcs_add_stacks(struct op_arcs *arcs, const struct op_call_tree *tree,
			const struct op_profile *profile, const struct op_columns *columns)
{
	op_auto_free struct visit *visits = op_alloc(tree->nodes.count, sizeof(*visits));
	op_auto_free bool *has_calls = op_alloc(arcs->column_count, sizeof(*has_calls));

	op_vector_each(call, &profile->calls) {
		size_t column = op_sample_column(columns, call);

		if (column < arcs->column_count) {
			has_calls[column] = true;
			add_call(arcs, profile, call, column, tree->inlined);
		}
	}
	if (memchr(has_calls, false, arcs->column_count))
		find_outermost(arcs, tree, visits);
	for (size_t column = 0; column < arcs->column_count; column++) {
		if (has_calls[column])
			continue;
		op_auto_free struct op_call_weight *weights =
			op_call_tree_weigh(tree, profile, columns, column);

		for (uint32_t id = 1; id < tree->nodes.count; id++)
			if (visits[id].arc)
				op_weight_add(&op_arc_weights(arcs, visits[id].arc - 1)[column],
					      weights[id].total);
	}
}

void op_arcs_cleanup(struct op_arcs *arcs)
{
	op_vector_cleanup(&arcs->list);
	op_vector_cleanup(&arcs->weights);
	op_map_cleanup(&arcs->index);
}
