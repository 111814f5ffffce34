#include "pp/report/flat.h"

#include "libop/base/map.h"
#include "pp/report/figures.h"
#include "pp/report/percent.h"

struct view {
	struct op_table *table;
	const struct op_profile *profile;
	const struct op_columns *columns;
	double threshold;
};

static void add_figure_fields(const struct view *view)
{
	for (size_t i = 0; i < view->columns->list.count; i++)
		op_add_figure_fields(view->table, view->profile, view->columns, i, NULL);
}

// Of the row that it is part of, or with none of the whole column.
static double share(const struct view *view, const struct op_tally_row *row,
		    const struct op_tally_row *whole, size_t column)
{
	return op_percent(row->weights[column], whole ? whole->weights[column] :
							view->columns->list.items[column].weight);
}

// Adds the row, if it reaches the threshold.
static bool add_row(const struct view *view, const struct op_tally_row *row,
		    const struct op_tally_row *whole)
{
	struct op_table *table = view->table;
	size_t count = view->columns->list.count;
	bool shown = false;

	for (size_t i = 0; i < count; i++)
		shown |= share(view, row, whole, i) >= view->threshold;
	if (!shown)
		return false;
	union op_cell *cell = op_table_add_row(table, whole ? 1 : 0);
	for (size_t i = 0; i < count; i++) {
		cell++->amount = op_profile_amount(
			view->profile, view->columns->list.items[i].event, row->weights[i]);
		cell++->percent = share(view, row, whole, i);
	}
	cell++->text = op_table_string(table, row->image_name);
	cell++->text = op_table_string(table, row->application_name);
	if (row->function)
		cell->text = op_table_string(table, row->function_name);
	return true;
}

void op_summary_table(struct op_table *table, const struct op_profile *profile,
		      const struct op_columns *columns, const struct op_view_options *options)
{
	struct view view = { table, profile, columns, options->threshold };
	op_auto(op_tally) struct op_tally applications = { 0 };
	op_auto(op_tally) struct op_tally images = { 0 };
	// Each application's images, as a list of indexes + 1 that keeps their order.
	op_auto(op_map) struct op_map first = { 0 };

	op_tally_count(&applications, profile, columns, OP_BY_APPLICATION, options);
	op_tally_count(&images, profile, columns, OP_BY_IMAGE, options);
	op_auto_free size_t *next = op_alloc(images.rows.count + 1, sizeof(*next));
	for (size_t at = images.rows.count; at; at--) {
		next[at] = op_map_get(&first, images.rows.items[at - 1].application);
		op_map_put(&first, images.rows.items[at - 1].application, at);
	}
	add_figure_fields(&view);
	op_table_add_field(table, OP_FIELD_IMAGE, "image name", "");
	op_table_add_field(table, OP_FIELD_APPLICATION, "app name", "");
	op_vector_each(application, &applications.rows) {
		size_t at = op_map_get(&first, application->application);

		if (!add_row(&view, application, NULL) ||
		    (!next[at] && images.rows.items[at - 1].image == application->executable))
			continue;
		for (; at; at = next[at])
			add_row(&view, &images.rows.items[at - 1], application);
	}
}

void op_symbol_table(struct op_table *table, const struct op_profile *profile,
		     const struct op_columns *columns, const struct op_view_options *options)
{
	struct view view = { table, profile, columns, options->threshold };
	op_auto(op_tally) struct op_tally functions = { 0 };
	bool one_application = true;
	bool own_code = true;

	op_tally_count(&functions, profile, columns, OP_BY_FUNCTION, options);
	add_figure_fields(&view);
	size_t image = op_table_add_field(table, OP_FIELD_IMAGE, "image name", "");
	size_t application = op_table_add_field(table, OP_FIELD_APPLICATION, "app name", "");
	op_table_add_field(table, OP_FIELD_SYMBOL, "symbol name", "");
	op_vector_each(row, &functions.rows) {
		one_application &= row->application == functions.rows.items[0].application;
		if (add_row(&view, row, NULL))
			own_code &= row->image == row->executable;
	}
	table->fields.items[image].redundant = own_code;
	table->fields.items[application].redundant = one_application;
}
