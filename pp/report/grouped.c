#include "pp/report/grouped.h"

#include <inttypes.h>

#include "libop/base/text.h"
#include "libop/base/units.h"
#include "pp/model/metrics.h"
#include "pp/report/flat.h"

struct group_row {
	const struct op_group *group;
	uint64_t *weights; // for each column
	uint64_t states[OP_STATES]; // its wall time in each
	op_u32_vector functions; // rows of the tally, in its order
};

// Text has one column for a group's label and its functions' images. Programs get plain fields.
struct layout {
	size_t label, name, detail, processes, threads;
	size_t states; // the first of a share and an amount for each state; 0 if there are none
	uint32_t wall; // the event
};

static void add_state_fields(const struct op_view *view, size_t column, struct layout *layout)
{
	layout->states = view->table->fields.count;
	layout->wall = view->columns->list.items[column].event;
	for (int state = 0; state < OP_STATES; state++) {
		op_add_figure_field(view, column, OP_FIELD_SHARE, op_state_names[state], NULL);
		op_add_figure_field(view, column, OP_FIELD_OPTIONAL, NULL, op_state_names[state]);
	}
}

static void fill_states(const struct op_view *view, const struct layout *layout,
			const struct group_row *row, union op_cell *cell)
{
	uint64_t all = 0;

	for (int state = 0; state < OP_STATES; state++)
		op_weight_add(&all, row->states[state]);
	for (int state = 0; state < OP_STATES && all; state++) {
		cell++->percent = op_percent(row->states[state], all);
		cell++->amount = op_profile_amount(view->profile, layout->wall, row->states[state]);
	}
}

// Whether the column holds all of the wall time, which the groups do not split by state already.
static bool splits_by_state(const struct op_view *view, const struct op_group_kind *kind,
			    size_t column)
{
	uint32_t event = view->columns->list.items[column].event;

	return !kind->label && view->columns->axis == OP_AXIS_EVENT &&
	       op_event_metric(&view->profile->events.items[event].info) == OP_METRIC_WALL;
}

static struct layout add_fields(const struct op_view *view, const struct op_group_kind *kind,
				bool functions)
{
	struct op_table *table = view->table;
	op_auto_free char *title = op_format("%s%s", kind->word, functions ? ", image name" : "");
	struct layout layout = { 0 };

	for (size_t i = 0; i < view->columns->list.count; i++) {
		op_add_figure_fields(view, i);
		if (!layout.states && splits_by_state(view, kind, i))
			add_state_fields(view, i, &layout);
	}
	layout.label =
		op_table_add_field(table, OP_FIELD_TEXT, op_table_string(table, title), NULL);
	layout.name = op_table_add_field(table, OP_FIELD_TEXT, NULL, "group");
	layout.detail =
		op_table_add_field(table, kind->numeric_detail ? OP_FIELD_OPTIONAL : OP_FIELD_TEXT,
				   NULL, kind->detail_key);
	layout.processes = op_table_add_field(table, OP_FIELD_NUMBER, NULL, "processes");
	layout.threads = op_table_add_field(table, OP_FIELD_NUMBER, NULL, "threads");
	if (functions) {
		op_add_source_fields(view);
		op_table_add_field(table, OP_FIELD_IMAGE, NULL, "image");
		op_table_add_field(table, OP_FIELD_SYMBOL, "symbol name", "symbol");
	}
	return layout;
}

// "NAME (DETAIL, 2 processes, 9 threads)", without what tells nothing.
static const char *group_label(struct op_table *table, const struct op_group_kind *kind,
			       const struct op_group *group)
{
	op_auto(op_buffer) struct op_buffer notes = { 0 };

	if (*group->detail && !op_equal(group->detail, group->name))
		op_buffer_printf(&notes, ", %s %s", kind->detail_key, group->detail);
	if (group->processes > 1)
		op_buffer_printf(&notes, ", %" PRIu32 " processes", group->processes);
	if (group->threads > group->processes || (group->threads && group->folded))
		op_buffer_printf(&notes, ", %" PRIu32 " thread%s", group->threads,
				 group->threads == 1 ? "" : "s");
	if (group->threads && group->folded)
		op_buffer_printf(&notes, " and %" PRIu32 " idle", group->folded);
	if (!notes.size)
		return op_table_string(table, group->name);
	op_auto_free char *label = op_format("%s (%s)", group->name, op_buffer_as_text(&notes) + 2);
	return op_table_string(table, label);
}

static union op_cell *add_row(const struct op_view *view, const struct layout *layout,
			      const struct op_group *group, const struct op_row_facts *facts)
{
	union op_cell *cells = op_add_row(view, facts);

	cells[layout->name].text = op_table_string(view->table, group->name);
	if (op_field_holds_text(view->table->fields.items[layout->detail].kind))
		cells[layout->detail].text = op_table_string(view->table, group->detail);
	else
		cells[layout->detail].amount =
			*group->detail ? strtoull(group->detail, NULL, 10) : OP_ABSENT;
	cells[layout->processes].amount = group->processes;
	cells[layout->threads].amount = group->threads + group->folded;
	return cells;
}

static void add_functions(const struct op_view *view, const struct layout *layout,
			  const struct group_row *row, const struct op_tally *tally)
{
	op_auto_free uint64_t *running = op_alloc(view->columns->list.count, sizeof(*running));

	op_vector_each(index, &row->functions) {
		struct op_row_facts facts = op_tally_facts(&tally->rows.items[*index], running);

		facts.depth = 1;
		facts.wholes = view->options->global_percent ? NULL : row->weights;
		if (op_row_is_shown(view, &facts))
			add_row(view, layout, row->group, &facts)[layout->label].text =
				op_table_string(view->table, facts.image);
	}
}

static int heaviest_first(const void *left, const void *right)
{
	const struct group_row *a = left;
	const struct group_row *b = right;

	return OP_COMPARE(b->weights[0], a->weights[0])	      ?:
		       strcmp(a->group->name, b->group->name) ?:
								OP_COMPARE(a->group, b->group);
}

void op_group_table(const struct op_view *view, const struct op_groups *groups, bool functions)
{
	size_t columns = view->columns->list.count;
	size_t count = groups->list.count;
	struct layout layout = add_fields(view, groups->kind, functions);
	struct op_view_options options = *view->options;
	op_auto(op_tally) struct op_tally tally = { 0 };
	op_auto_free struct group_row *rows = op_alloc(count, sizeof(*rows));
	op_auto_free uint64_t *weights = op_alloc(count, columns * sizeof(*weights));
	op_auto_free uint64_t *running = op_alloc(columns, sizeof(*running));

	for (size_t i = 0; i < count; i++)
		rows[i] = (struct group_row){ .group = &groups->list.items[i],
					      .weights = weights + i * columns };
	op_vector_each(sample, &view->profile->samples) {
		struct group_row *row = &rows[groups->of_context.items[sample->context]];
		enum op_state state = op_context_state(view->profile, sample->context);

		op_weight_add(&row->weights[op_sample_column(view->columns, sample)],
			      sample->weight);
		if (state < OP_STATES &&
		    view->profile->contexts.items[sample->context].event == layout.wall)
			op_weight_add(&row->states[state], sample->weight);
	}
	// Groups take the place of applications.
	options.merge_libraries = true;
	options.group_of_context = groups->of_context.items;
	if (functions)
		op_tally_count(&tally, view->profile, view->columns, OP_BY_FUNCTION, &options);
	for (size_t i = 0; i < tally.rows.count; i++)
		op_vector_push(&rows[tally.rows.items[i].group].functions, i);
	qsort(rows, count, sizeof(*rows), heaviest_first);
	for (size_t i = 0; i < count; i++) {
		struct group_row *row = &rows[options.order.reversed ? count - 1 - i : i];
		struct op_row_facts facts = { .weights = row->weights, .running = running };

		if (op_row_is_shown(view, &facts)) {
			union op_cell *cells = add_row(view, &layout, row->group, &facts);

			cells[layout.label].text =
				group_label(view->table, groups->kind, row->group);
			if (layout.states)
				fill_states(view, &layout, row, cells + layout.states);
			// A group has no source, where a function's would be unknown.
			if (functions && options.source_lines)
				cells[layout.threads + 1].text = "";
			add_functions(view, &layout, row, &tally);
		}
		op_vector_cleanup(&row->functions);
	}
}
