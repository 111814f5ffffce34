#include "pp/report/tree.h"

#include "libop/base/units.h"
#include "pp/model/function_names.h"
#include "pp/report/figures.h"

enum { CHAIN_ENDS = 2 }; // the frames that stay at each end of a shortened chain

// Shares are the largest in any column.
struct node {
	double total;
	double self;
	uint32_t first_child; // the heaviest
	uint32_t next_sibling;
};

enum branch { NO_BRANCH, BRANCH, LAST_BRANCH };

struct row {
	uint32_t node;
	uint32_t depth; // the frames above it
	uint32_t level; // the branches above it, its own included
	enum branch branch;
	uint32_t skipped; // if not 0, the row stands for this many frames
};

typedef OP_VECTOR(struct row) row_list;

struct view {
	const struct op_profile *profile;
	const struct op_columns *columns;
	const struct op_call_tree *tree;
	const struct op_tree_options *options;
	struct op_function_names names;
	struct node *nodes;
	row_list rows;
	bool shorten_chains;
};

static void view_cleanup(struct view *view)
{
	op_function_names_cleanup(&view->names);
	op_vector_cleanup(&view->rows);
	free(view->nodes);
}

static void weigh(struct view *view)
{
	for (size_t i = 0; i < view->columns->list.count; i++) {
		op_auto_free struct op_call_weight *weights =
			op_call_tree_weigh(view->tree, view->profile, view->columns, i);

		op_each_id(id, &view->tree->nodes) {
			struct node *node = &view->nodes[id];

			node->total = OP_MAX(node->total,
					     op_percent(weights[id].total, weights[0].total));
			node->self =
				OP_MAX(node->self, op_percent(weights[id].self, weights[0].total));
		}
	}
}

static int lightest_first(const void *left, const void *right, void *nodes)
{
	uint32_t a = *(const uint32_t *)left;
	uint32_t b = *(const uint32_t *)right;
	const struct node *node = nodes;

	return OP_COMPARE(node[a].total, node[b].total) ?: OP_COMPARE(b, a);
}

static void link_children(struct view *view, double threshold)
{
	op_auto(op_vector) op_u32_vector order = { 0 };

	op_vector_reserve(&order, 1);
	op_each_id(id, &view->tree->nodes)
		if (view->nodes[id].total >= threshold)
			op_vector_push(&order, id);
	qsort_r(order.items, order.count, sizeof(*order.items), lightest_first, view->nodes);
	op_vector_each(id, &order) {
		struct node *parent = &view->nodes[view->tree->nodes.items[*id].parent];

		view->nodes[*id].next_sibling = parent->first_child;
		parent->first_child = *id;
	}
}

// The node if it reaches the threshold, else 0.
static uint32_t shown(const struct view *view, uint32_t node, double threshold)
{
	return view->nodes[node].total >= threshold ? node : 0;
}

static uint32_t only_child(const struct view *view, uint32_t node, double threshold)
{
	uint32_t child = shown(view, view->nodes[node].first_child, threshold);

	return shown(view, view->nodes[child].next_sibling, threshold) ? 0 : child;
}

// Shortens the rows from `start` on, which only lead from one to the next.
static void shorten(row_list *rows, size_t start)
{
	size_t length = rows->count - start;

	if (length <= 2 * CHAIN_ENDS + 1)
		return;
	struct row *gap = &rows->items[start + CHAIN_ENDS];
	gap->skipped = length - 2 * (size_t)CHAIN_ENDS;
	memmove(gap + 1, gap + gap->skipped, CHAIN_ENDS * sizeof(*gap));
	rows->count -= gap->skipped - 1;
}

// Adds the row and what follows it with no branch, and gives the last node.
static uint32_t add_chain(struct view *view, struct row row, double threshold)
{
	for (size_t start = view->rows.count;;) {
		uint32_t next = only_child(view, row.node, threshold);

		op_vector_push(&view->rows, row);
		if (view->shorten_chains && (!next || view->nodes[row.node].self >= threshold)) {
			shorten(&view->rows, start);
			start = view->rows.count - 1;
		}
		if (!next)
			return row.node;
		row = (struct row){ .node = next, .depth = row.depth + 1, .level = row.level };
	}
}

static void list_rows(struct view *view, double threshold)
{
	op_auto(op_vector) row_list pending = { 0 };

	view->rows.count = 0;
	op_vector_push(&pending, (struct row){ .node = view->nodes[0].first_child, .level = 1 });
	while (pending.count) {
		struct row row = pending.items[--pending.count];

		if (!shown(view, row.node, threshold))
			continue;
		uint32_t sibling = shown(view, view->nodes[row.node].next_sibling, threshold);
		row.branch = sibling ? BRANCH : LAST_BRANCH;
		op_vector_push(
			&pending,
			(struct row){ .node = sibling, .depth = row.depth, .level = row.level });
		uint32_t last = add_chain(view, row, threshold);
		op_vector_push(&pending,
			       (struct row){ .node = view->nodes[last].first_child,
					     .depth = op_vector_last(&view->rows).depth + 1,
					     .level = row.level + 1 });
	}
}

// Shortens chains only if the rows would not fit otherwise.
static void list_rows_tightly(struct view *view, double threshold)
{
	view->shorten_chains = false;
	list_rows(view, threshold);
	view->shorten_chains = view->rows.count > view->options->row_limit;
	if (view->shorten_chains)
		list_rows(view, threshold);
}

// Lists the rows at the lowest threshold that fits, and gives that.
static double fit(struct view *view)
{
	static const double steps[] = { 0.1, 0.2, 0.5, 1, 1.5, 2, 3, 4, 5, 7, 10, 15, 20, 30 };
	size_t limit = view->options->row_limit;
	size_t step = 0;

	link_children(view, steps[0]);
	list_rows_tightly(view, steps[0]);
	while (view->rows.count > limit && step + 1 < OP_LENGTH(steps) &&
	       shown(view, view->nodes[0].first_child, steps[step + 1]))
		list_rows_tightly(view, steps[++step]);
	view->rows.count = OP_MIN(view->rows.count, limit);
	return steps[step];
}

// Names the image where the stack enters it, unless the function's name does.
static void add_name(struct view *view, struct op_buffer *text, uint32_t id)
{
	const struct op_call_node *nodes = view->tree->nodes.items;
	const struct op_profile_function *functions = view->profile->functions.items;
	const struct op_profile_function *function = &functions[nodes[id].function];
	const struct op_profile_image *image = &view->profile->images.items[function->image];

	op_buffer_text(text,
		       op_function_names_get(&view->names, nodes[id].function, OP_NAME_SHORT));
	if (function->naming == OP_NAMED &&
	    function->image != functions[nodes[nodes[id].parent].function].image)
		op_buffer_printf(text, "  (%s)",
				 view->options->view.full_paths ? image->name : image->short_name);
}

// The fields that end a row. Programs get the last two in place of the drawing.
enum { DRAWING, SYMBOL, IMAGE, NAME_FIELDS };

static void name_row(struct view *view, struct op_table *table, const struct row *row,
		     const char *drawing)
{
	union op_cell *cells =
		op_table_add_row(table, row->depth) + table->fields.count - NAME_FIELDS;
	uint32_t function = row->skipped ? 0 : view->tree->nodes.items[row->node].function;
	const struct op_profile_image *image =
		&view->profile->images.items[view->profile->functions.items[function].image];

	cells[DRAWING].text = op_table_string(table, drawing);
	cells[SYMBOL].text =
		op_table_string(table, op_function_names_get(&view->names, function, OP_NAME_LONG));
	cells[IMAGE].text = op_table_string(
		table, view->options->view.full_paths ? image->name : image->short_name);
}

static void draw(struct view *view, struct op_table *table)
{
	op_auto(op_buffer) struct op_buffer text = { 0 };

	// Each row leaves in `text` the lines that pass by the rows under it.
	op_vector_each(row, &view->rows) {
		size_t own = 2 * (size_t)(row->level - 1);

		text.size = own + (row->branch ? 0 : 2);
		if (row->branch)
			op_buffer_text(&text, row->branch == BRANCH ? "|-" : "`-");
		if (row->skipped)
			op_buffer_printf(&text, "... %u frames", row->skipped);
		else
			add_name(view, &text, row->node);
		if (text.failed)
			op_out_of_memory();
		name_row(view, table, row, op_buffer_as_text(&text));
		if (row->branch)
			memcpy(text.data + own, row->branch == BRANCH ? "| " : "  ", 2);
	}
}

static void fill_column(const struct view *view, struct op_table *table, size_t column)
{
	op_auto_free struct op_call_weight *weights =
		op_call_tree_weigh(view->tree, view->profile, view->columns, column);
	uint32_t event = view->columns->list.items[column].event;
	size_t pairs = view->options->inverted ? 1 : 2;

	for (size_t i = 0; i < view->rows.count; i++) {
		const struct row *row = &view->rows.items[i];
		union op_cell *cell = op_table_row(table, i) + 2 * pairs * column;
		uint64_t figures[] = { weights[row->node].total, weights[row->node].self };
		uint32_t node = row->node;

		// A gap has the own samples of all the frames in it.
		for (uint32_t left = row->skipped; left > 1; left--) {
			node = view->nodes[node].first_child;
			op_weight_add(&figures[1], weights[node].self);
		}
		for (size_t pair = 0; pair < pairs; pair++) {
			cell++->amount = op_profile_amount(view->profile, event, figures[pair]);
			cell++->percent = op_percent(figures[pair], weights[0].total);
		}
	}
}

struct op_tree_pruning op_tree_table(struct op_table *table, const struct op_profile *profile,
				     const struct op_columns *columns,
				     const struct op_call_tree *tree,
				     const struct op_tree_options *options)
{
	op_auto(view) struct view view = { .profile = profile,
					   .columns = columns,
					   .tree = tree,
					   .options = options,
					   .names.profile = profile };
	struct op_tree_pruning pruning = { options->view.threshold, tree->nodes.count - 1, 0 };

	view.nodes = op_alloc(tree->nodes.count, sizeof(*view.nodes));
	weigh(&view);
	if (options->row_limit) {
		pruning.threshold = fit(&view);
	} else {
		link_children(&view, pruning.threshold);
		list_rows(&view, pruning.threshold);
	}
	for (size_t i = 0; i < columns->list.count; i++) {
		struct op_view figures = { table, profile, columns, &options->view };

		if (!options->inverted) {
			op_add_figure_field(&figures, i, OP_FIELD_AMOUNT, "total", "total");
			op_add_figure_field(&figures, i, OP_FIELD_PERCENT, "%", "total_percent");
		}
		op_add_figure_field(&figures, i, OP_FIELD_AMOUNT, "self", "self");
		op_add_figure_field(&figures, i, OP_FIELD_PERCENT, "%", "self_percent");
	}
	op_table_add_field(table, OP_FIELD_TEXT,
			   options->inverted ? "symbol name, then its callers" : "symbol name",
			   NULL);
	op_table_add_field(table, OP_FIELD_SYMBOL, NULL, "symbol");
	op_table_add_field(table, OP_FIELD_IMAGE, NULL, "image");
	draw(&view, table);
	for (size_t i = 0; i < columns->list.count; i++)
		fill_column(&view, table, i);
	op_vector_each(row, &view.rows) {
		pruning.hidden -= row->skipped ?: 1;
		pruning.skipped += row->skipped;
	}
	return pruning;
}
