#include "pp/report/flat.h"

#include "libop/base/map.h"

struct op_row_facts op_tally_facts(const struct op_tally_row *row, uint64_t *running)
{
	return (struct op_row_facts){ .weights = row->weights,
				      .running = running,
				      .place = row->place,
				      .image = row->image_name,
				      .application = row->application_name,
				      .symbol = row->function_name };
}

// The rows of a finer tally, in lists by the row that they are part of.
struct parts {
	struct op_tally tally;
	struct op_intern wholes;
	op_u32_vector first; // by the whole's id, an index + 1
	op_u32_vector next;
};

static void parts_cleanup(struct parts *parts)
{
	op_tally_cleanup(&parts->tally);
	op_intern_cleanup(&parts->wholes);
	op_vector_cleanup(&parts->first);
	op_vector_cleanup(&parts->next);
}

static uint32_t *first_part(struct parts *parts, const struct op_tally_row *row)
{
	const uint32_t key[] = { row->application, row->function, row->symbol };
	uint32_t id = op_intern_add(&parts->wholes, key, sizeof(key));

	op_vector_extend(&parts->first, id + 1);
	return &parts->first.items[id];
}

static void count_parts(struct parts *parts, const struct op_view *view, enum op_grouping grouping)
{
	struct op_view_options options = *view->options;

	if (grouping == OP_BY_LOCATION)
		options.order = (struct op_sort_order){ .keys = { OP_SORT_ADDRESS }, .count = 1 };
	op_tally_count(&parts->tally, view->profile, view->columns, grouping, &options);
	op_vector_extend(&parts->next, parts->tally.rows.count + 1);
	for (size_t at = parts->tally.rows.count; at; at--) {
		uint32_t *first = first_part(parts, &parts->tally.rows.items[at - 1]);

		parts->next.items[at] = *first;
		*first = at;
	}
}

static void add_parts(const struct op_view *view, struct parts *parts,
		      const struct op_tally_row *whole)
{
	op_auto_free uint64_t *running = op_alloc(view->columns->list.count, sizeof(*running));

	for (uint32_t at = *first_part(parts, whole); at; at = parts->next.items[at]) {
		struct op_row_facts facts =
			op_tally_facts(&parts->tally.rows.items[at - 1], running);

		facts.depth = 1;
		facts.symbol = whole->function_name;
		facts.wholes = view->options->global_percent ? NULL : whole->weights;
		// A function's addresses are all listed, so that they add up.
		if (whole->function || op_row_is_shown(view, &facts))
			op_add_row(view, &facts);
	}
}

void op_summary_table(struct op_table *table, const struct op_profile *profile,
		      const struct op_columns *columns, const struct op_view_options *options)
{
	struct op_view view = { table, profile, columns, options };
	op_auto(op_tally) struct op_tally applications = { 0 };
	op_auto(parts) struct parts images = { 0 };
	op_auto_free uint64_t *running = op_alloc(columns->list.count, sizeof(*running));

	op_tally_count(&applications, profile, columns, OP_BY_APPLICATION, options);
	count_parts(&images, &view, OP_BY_IMAGE);
	for (size_t i = 0; i < columns->list.count; i++)
		op_add_figure_fields(&view, i);
	op_table_add_field(table, OP_FIELD_IMAGE, "image name", "image");
	op_table_add_field(table, OP_FIELD_APPLICATION, "app name", "application");
	op_vector_each(application, &applications.rows) {
		struct op_row_facts facts = op_tally_facts(application, running);
		uint32_t at = *first_part(&images, application);

		if (!op_row_is_shown(&view, &facts))
			continue;
		op_add_row(&view, &facts);
		if (images.next.items[at] ||
		    images.tally.rows.items[at - 1].image != application->executable)
			add_parts(&view, &images, application);
	}
}

void op_add_name_fields(const struct op_view *view, bool own_code, bool one_application)
{
	op_add_source_fields(view);
	op_table_add_field(view->table, OP_FIELD_IMAGE, own_code ? NULL : "image name", "image");
	op_table_add_field(view->table, OP_FIELD_APPLICATION, one_application ? NULL : "app name",
			   "application");
	op_table_add_field(view->table, OP_FIELD_SYMBOL, "symbol name", "symbol");
}

void op_symbol_table(struct op_table *table, const struct op_profile *profile,
		     const struct op_columns *columns, const struct op_view_options *options)
{
	struct op_view view = { table, profile, columns, options };
	op_auto(op_tally) struct op_tally functions = { 0 };
	op_auto(parts) struct parts locations = { 0 };
	op_auto_free uint64_t *running = op_alloc(columns->list.count, sizeof(*running));
	bool one_application = true;
	bool own_code = true;

	op_tally_count(&functions, profile, columns,
		       options->details ? OP_BY_SYMBOL : OP_BY_FUNCTION, options);
	if (options->details)
		count_parts(&locations, &view, OP_BY_LOCATION);
	op_vector_each(row, &functions.rows) {
		one_application &= row->application == functions.rows.items[0].application;
		if (op_row_is_shown(&view, &(struct op_row_facts){ .weights = row->weights }))
			own_code &= row->image == row->executable;
	}
	op_add_address_field(&view);
	for (size_t i = 0; i < columns->list.count; i++)
		op_add_figure_fields(&view, i);
	op_add_name_fields(&view, own_code, one_application);
	op_vector_each(row, &functions.rows) {
		struct op_row_facts facts = op_tally_facts(row, running);

		if (!op_row_is_shown(&view, &facts))
			continue;
		op_add_row(&view, &facts);
		if (options->details)
			add_parts(&view, &locations, row);
	}
}
