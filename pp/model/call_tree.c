#include "pp/model/call_tree.h"

#include "pp/model/build.h"

struct builder {
	struct op_call_tree *tree;
	struct op_profile *profile;
	const struct op_call_tree_options *options;
	struct op_map steps; // from a node and a function to the node that calling it leads to
	op_u32_vector translated[2]; // the profile's nodes, in whole stacks and in cut ones
	op_u32_vector pending;
	op_u32_vector chain;
};

static void builder_cleanup(struct builder *builder)
{
	op_map_cleanup(&builder->steps);
	op_vector_cleanup(&builder->translated[false]);
	op_vector_cleanup(&builder->translated[true]);
	op_vector_cleanup(&builder->pending);
	op_vector_cleanup(&builder->chain);
}

bool op_stack_is_cut(enum op_stack_end end)
{
	// A virtual thread's stack has a marker of its own where the rest would be.
	return end != OP_END_LEAF_ONLY && end != OP_END_ROOT && end != OP_END_UNCHECKED &&
	       end != OP_END_CONTINUATION;
}

// If this call would make the stack end in the same frames twice, the node that ends the first
// of the two; else 0.
static uint32_t start_of_repeat(const struct op_call_tree *tree, uint32_t parent, uint32_t function)
{
	uint32_t functions[2 * OP_CYCLE_LIMIT] = { function };
	uint32_t nodes[2 * OP_CYCLE_LIMIT];
	size_t depth = 1;

	for (; parent && depth < OP_LENGTH(nodes); parent = tree->nodes.items[parent].parent) {
		functions[depth] = tree->nodes.items[parent].function;
		nodes[depth++] = parent;
	}
	for (size_t cycle = 1; 2 * cycle <= depth; cycle++)
		if (functions[cycle] == function &&
		    !memcmp(functions, functions + cycle, cycle * sizeof(*functions)))
			return nodes[cycle];
	return 0;
}

static uint32_t call(struct builder *builder, uint32_t parent, struct op_tree_site site)
{
	struct op_call_tree *tree = builder->tree;
	uint32_t id =
		builder->options->sites ? op_intern_add(&tree->sites, &site, sizeof(site)) : 0;
	uint64_t step = op_pair(parent, id ?: site.function);
	uint32_t node = op_map_get(&builder->steps, step);

	if (node)
		return node;
	if (builder->options->collapse_recursion)
		node = start_of_repeat(tree, parent, site.function);
	if (!node)
		node = op_vector_push(&tree->nodes,
				      (struct op_call_node){ parent, site.function, id });
	op_map_put(&builder->steps, step, node);
	return node;
}

static uint32_t call_function(struct builder *builder, uint32_t parent, uint32_t function)
{
	return call(builder, parent,
		    (struct op_tree_site){ .function = function, .host = function });
}

static uint32_t enter_location(struct builder *builder, uint32_t node, uint32_t id)
{
	const struct op_profile *profile = builder->profile;
	const struct op_profile_location *location = &profile->locations.items[id];
	const struct op_profile_line *lines = profile->lines.items;
	uint32_t host = profile->symbols.items[location->symbol].function;
	struct op_tree_site site = { host, host, 0, location->line,
				     op_category_of(profile, location->symbol, false) };

	for (; lines[site.line].caller; site.line = lines[site.line].caller)
		if (builder->options->inlined)
			op_vector_push(&builder->chain, site.line);
	node = call(builder, node, site);
	site.category = op_category_of(profile, location->symbol, true);
	while (builder->chain.count) {
		site.line = builder->chain.items[--builder->chain.count];
		site.function = lines[site.line].function;
		site.inline_depth++;
		node = call(builder, node, site);
	}
	return node;
}

static uint32_t translate(struct builder *builder, uint32_t stack, bool cut)
{
	struct op_profile *profile = builder->profile;
	op_u32_vector *known = &builder->translated[cut];

	op_vector_extend(known, profile->nodes.count);
	if (cut && !known->items[0])
		known->items[0] = call_function(builder, 0,
						op_profile_add_placeholder(profile, OP_CUT_FRAME));
	for (; stack && !known->items[stack]; stack = profile->nodes.items[stack].parent)
		op_vector_push(&builder->pending, stack);
	uint32_t node = known->items[stack];
	while (builder->pending.count) {
		stack = builder->pending.items[--builder->pending.count];
		node = enter_location(builder, node, profile->nodes.items[stack].location);
		known->items[stack] = node;
	}
	return node;
}

void op_call_tree_build(struct op_call_tree *tree, struct op_profile *profile,
			const struct op_call_tree_options *options)
{
	op_auto(builder) struct builder builder = { .tree = tree,
						    .profile = profile,
						    .options = options };

	tree->inlined = options->inlined;
	op_vector_extend(&tree->nodes, 1);
	op_vector_each(sample, &profile->samples) {
		bool cut = op_stack_is_cut(profile->contexts.items[sample->context].end);

		op_vector_push(&tree->of_sample, translate(&builder, sample->node, cut));
	}
}

void op_call_tree_cleanup(struct op_call_tree *tree)
{
	op_vector_cleanup(&tree->nodes);
	op_vector_cleanup(&tree->of_sample);
	op_intern_cleanup(&tree->sites);
}

void op_call_tree_path(const struct op_call_tree *tree, uint32_t node, op_u32_vector *path)
{
	size_t depth = 0;

	for (uint32_t at = node; at; at = tree->nodes.items[at].parent)
		depth++;
	op_vector_reserve(path, depth);
	path->count = depth;
	for (; node; node = tree->nodes.items[node].parent)
		path->items[--depth] = node;
}

void op_call_tree_invert(struct op_call_tree *tree)
{
	op_auto(op_call_tree) struct op_call_tree upright = *tree;
	op_auto(builder) struct builder builder = { .tree = tree,
						    .options =
							    &(struct op_call_tree_options){ 0 } };
	op_auto_free uint32_t *known = op_alloc(upright.nodes.count, sizeof(*known));

	*tree = (struct op_call_tree){ 0 };
	op_vector_extend(&tree->nodes, 1);
	op_vector_each(leaf, &upright.of_sample) {
		uint32_t *node = &known[*leaf];

		for (uint32_t at = *node ? 0 : *leaf; at; at = upright.nodes.items[at].parent)
			*node = call_function(&builder, *node, upright.nodes.items[at].function);
		op_vector_push(&tree->of_sample, *node);
	}
}

struct op_call_weight *op_call_tree_weigh(const struct op_call_tree *tree,
					  const struct op_profile *profile,
					  const struct op_columns *columns, size_t column)
{
	struct op_call_weight *weights = op_alloc(tree->nodes.count, sizeof(*weights));

	for (size_t i = 0; i < profile->samples.count; i++)
		if (op_sample_column(columns, &profile->samples.items[i]) == column)
			op_weight_add(&weights[tree->of_sample.items[i]].self,
				      profile->samples.items[i].weight);
	for (size_t id = tree->nodes.count - 1; id; id--) {
		op_weight_add(&weights[id].total, weights[id].self);
		op_weight_add(&weights[tree->nodes.items[id].parent].total, weights[id].total);
	}
	return weights;
}
