#include "pp/report/call_graph.h"

#include "pp/model/function_names.h"
#include "pp/report/figures.h"

struct entry {
	uint32_t function;
	bool self;
	const uint64_t *weights;
	const char *image;
	const char *name;
};

typedef OP_VECTOR(struct entry) entry_list;

struct block {
	bool used;
	entry_list callers;
	entry_list callees;
};

struct graph {
	struct op_view view;
	struct op_code_place *places; // by function
	uint64_t *running; // of the functions' own rows
	struct op_function_names names;
	OP_VECTOR(struct block) blocks; // by function
	uint64_t *own_weights; // function by function, one for each column
	uint32_t executable; // the image that every process ran, or 0
	bool own_code; // every row so far lies in it
	bool traced; // every column counts calls
};

static void graph_cleanup(struct graph *graph)
{
	op_vector_each(block, &graph->blocks) {
		op_vector_cleanup(&block->callers);
		op_vector_cleanup(&block->callees);
	}
	op_vector_cleanup(&graph->blocks);
	op_function_names_cleanup(&graph->names);
	free(graph->own_weights);
	free(graph->places);
	free(graph->running);
}

static uint64_t *own_weights(const struct graph *graph, uint32_t function)
{
	return &graph->own_weights[function * graph->view.columns->list.count];
}

static struct entry entry_of(struct graph *graph, uint32_t function, const uint64_t *weights)
{
	const struct op_profile *profile = graph->view.profile;
	const struct op_profile_image *image =
		&profile->images.items[profile->functions.items[function].image];

	return (struct entry){ function, false, weights,
			       graph->view.options->full_paths ? image->name : image->short_name,
			       op_function_names_get(&graph->names, function, OP_NAME_LONG) };
}

static int compare_names(const struct entry *a, const struct entry *b)
{
	int order = strcmp(a->image, b->image) ?: strcmp(a->name, b->name);

	return order ?: OP_COMPARE(op_pair(a->function, a->self), op_pair(b->function, b->self));
}

static int heaviest_first(const void *left, const void *right)
{
	const struct entry *a = left;
	const struct entry *b = right;

	return OP_COMPARE(b->weights[0], a->weights[0]) ?: compare_names(a, b);
}

static int lightest_first(const void *left, const void *right)
{
	return -heaviest_first(left, right);
}

// The fields that end a row. Programs get the last three in place of the first.
enum { MARKED_SYMBOL, SYMBOL, ROLE, BLOCK, NAME_FIELDS };

static void add_row(struct graph *graph, const struct entry *entry, struct op_row_facts facts,
		    const char *role)
{
	struct op_table *table = graph->view.table;
	op_auto_free char *self = entry->self ? op_format("%s [self]", entry->name) : NULL;

	facts.place = graph->places[entry->function];
	facts.image = entry->image;
	facts.symbol = entry->name;
	union op_cell *cells = op_add_row(&graph->view, &facts) + table->fields.count - NAME_FIELDS;
	cells[MARKED_SYMBOL].text = op_table_string(table, self ?: entry->name);
	cells[ROLE].text = entry->self ? "self" : role;
	cells[BLOCK].amount = table->block_ends.count;
	graph->own_code &=
		graph->view.profile->functions.items[entry->function].image == graph->executable;
}

static void add_group(struct graph *graph, const entry_list *group, const char *role)
{
	op_auto_free uint64_t *sums = op_alloc(graph->view.columns->list.count, sizeof(*sums));
	op_auto_free uint64_t *running =
		op_alloc(graph->view.columns->list.count, sizeof(*running));
	struct op_row_facts facts = { .depth = 1,
				      .wholes = graph->view.options->global_percent ? NULL : sums,
				      .running = running };

	op_vector_each(entry, group)
		for (size_t i = 0; i < graph->view.columns->list.count; i++)
			op_weight_add(&sums[i], entry->weights[i]);
	op_vector_each(entry, group) {
		facts.weights = entry->weights;
		if (entry->self || op_row_is_shown(&graph->view, &facts))
			add_row(graph, entry, facts, role);
	}
}

static void add_block(struct graph *graph, struct entry own)
{
	struct block *block = &graph->blocks.items[own.function];
	struct op_row_facts facts = { .weights = own.weights, .running = graph->running };
	const bool *wanted = graph->view.options->functions;

	if (!op_row_is_shown(&graph->view, &facts) || (wanted && !wanted[own.function]))
		return;
	op_vector_sort(&block->callers, lightest_first);
	add_group(graph, &block->callers, "caller");
	add_row(graph, &own, facts, "function");
	own.self = true;
	// Traced calls to itself are an arc like any other.
	if (!graph->traced)
		op_vector_push(&block->callees, own);
	op_vector_sort(&block->callees, heaviest_first);
	add_group(graph, &block->callees, "callee");
	op_vector_push(&graph->view.table->block_ends, graph->view.table->depths.count);
}

static void gather_samples(struct graph *graph)
{
	const struct op_profile *profile = graph->view.profile;

	op_vector_each(sample, &profile->samples) {
		uint32_t function =
			op_sample_function(profile, sample, graph->view.options->inlined);
		uint32_t executable = profile->processes.items[op_sample_process(profile, sample)]
					      .info.executable;

		graph->executable =
			sample == profile->samples.items || executable == graph->executable ?
				executable :
				0;
		graph->traced &= op_sample_is_traced(profile, sample);
		graph->blocks.items[function].used = true;
		op_weight_add(&own_weights(graph,
					   function)[op_sample_column(graph->view.columns, sample)],
			      sample->weight);
	}
}

static void gather_arcs(struct graph *graph, const struct op_arcs *arcs)
{
	op_vector_each(arc, &arcs->list) {
		const uint64_t *weights = op_arc_weights(arcs, arc - arcs->list.items);
		struct block *caller = &graph->blocks.items[arc->caller];
		struct block *callee = &graph->blocks.items[arc->callee];

		op_vector_push(&caller->callees, entry_of(graph, arc->callee, weights));
		op_vector_push(&callee->callers, entry_of(graph, arc->caller, weights));
		caller->used = callee->used = true;
	}
}

void op_call_graph_table(struct op_table *table, const struct op_profile *profile,
			 const struct op_columns *columns, const struct op_arcs *arcs,
			 const struct op_view_options *options)
{
	op_auto(graph) struct graph graph = { .view = { table, profile, columns, options },
					      .places = op_function_places(profile),
					      .running = op_alloc(columns->list.count,
								  sizeof(uint64_t)),
					      .names.profile = profile,
					      .own_code = true,
					      .traced = true };
	op_auto(op_vector) entry_list functions = { 0 };

	graph.own_weights =
		op_alloc(profile->functions.count * columns->list.count, sizeof(uint64_t));
	op_vector_extend(&graph.blocks, profile->functions.count);
	gather_samples(&graph);
	gather_arcs(&graph, arcs);
	op_add_address_field(&graph.view);
	for (size_t i = 0; i < columns->list.count; i++)
		op_add_figure_fields(&graph.view, i);
	op_add_source_fields(&graph.view);
	size_t image = op_table_add_field(table, OP_FIELD_IMAGE, "image name", "image");
	op_table_add_field(table, OP_FIELD_TEXT, "symbol name", NULL);
	op_table_add_field(table, OP_FIELD_SYMBOL, NULL, "symbol");
	op_table_add_field(table, OP_FIELD_TEXT, NULL, "role");
	op_table_add_field(table, OP_FIELD_NUMBER, NULL, "block");
	op_each_id(id, &graph.blocks)
		if (graph.blocks.items[id].used)
			op_vector_push(&functions, entry_of(&graph, id, own_weights(&graph, id)));
	op_vector_sort(&functions, options->order.reversed ? lightest_first : heaviest_first);
	op_vector_each(function, &functions)
		add_block(&graph, *function);
	if (graph.own_code)
		table->fields.items[image].title = NULL;
}
