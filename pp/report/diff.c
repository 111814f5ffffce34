#include "pp/report/diff.h"

#include <math.h>

#include "libop/base/text.h"
#include "libop/base/units.h"
#include "pp/report/flat.h"
#include "pp/report/header.h"

enum { FIRST, SECOND, SIDES };

// A function in both profiles, or in one.
struct pair {
	struct op_tally_row *rows[SIDES];
	struct op_tally_row *shown; // the second, unless it is gone
};

struct comparison {
	const struct op_view *views[SIDES];
	struct op_tally tallies[SIDES];
	struct op_intern keys;
	OP_VECTOR(struct pair) pairs; // by key id - 1, until sorted
	op_u32_vector own_fields; // for each column, the first of those in enum own_field
};

enum own_field { AMOUNT, PERCENT, FIRST_AMOUNT, FIRST_PERCENT, CHANGE };

static void comparison_cleanup(struct comparison *comparison)
{
	for (int side = 0; side < SIDES; side++)
		op_tally_cleanup(&comparison->tallies[side]);
	op_intern_cleanup(&comparison->keys);
	op_vector_cleanup(&comparison->pairs);
	op_vector_cleanup(&comparison->own_fields);
}

static bool same_column(const struct op_view *first, const struct op_view *second, size_t column)
{
	const struct op_column *a = &first->columns->list.items[column];
	const struct op_column *b = &second->columns->list.items[column];
	const struct op_event_info *was = &first->profile->events.items[a->event].info;
	const struct op_event_info *is = &second->profile->events.items[b->event].info;

	return op_equal(was->name, is->name) && was->period == is->period &&
	       was->unit_mask == is->unit_mask && a->value == b->value;
}

static const char *list_columns(struct op_buffer *out, const struct op_view *view)
{
	for (size_t i = 0; i < view->columns->list.count; i++) {
		op_auto_free char *label = op_column_label(view->profile, view->columns, i);

		op_buffer_printf(out, "%s%s", i ? ", " : "", label);
	}
	return op_buffer_as_text(out);
}

static struct op_error *check_columns(const struct op_view *first, const struct op_view *second)
{
	op_auto(op_buffer) struct op_buffer was = { 0 };
	op_auto(op_buffer) struct op_buffer is = { 0 };
	bool same = first->columns->axis == second->columns->axis &&
		    first->columns->list.count == second->columns->list.count;

	for (size_t i = 0; same && i < first->columns->list.count; i++)
		same = same_column(first, second, i);
	if (same)
		return NULL;
	return op_error_new(
		"cannot compare %s with %s; both sides need the same events, counts and "
		"columns, so select with event:NAME or add --merge=cpu,tgid",
		list_columns(&was, first), list_columns(&is, second));
}

const char *op_lasting_image_name(const struct op_profile *profile, uint32_t id, const char *shown)
{
	const struct op_profile_image *image = &profile->images.items[id];

	if (image->process ||
	    (image->info.kind == OP_IMAGE_SYNTHETIC && op_has_suffix(shown, ".jo")))
		return ".jo";
	return image->info.kind == OP_IMAGE_ANONYMOUS ? image->info.path : shown;
}

static void add_side(struct comparison *comparison, int side)
{
	const struct op_view *view = comparison->views[side];
	const struct op_profile *profile = view->profile;
	op_auto(op_buffer) struct op_buffer key = { 0 };

	op_tally_count(&comparison->tallies[side], profile, view->columns, OP_BY_FUNCTION,
		       view->options);
	op_vector_each(row, &comparison->tallies[side].rows) {
		const struct op_profile_function *function =
			&profile->functions.items[row->function];

		op_buffer_clear(&key);
		op_buffer_string(&key, op_lasting_image_name(profile, row->executable,
							     row->application_name));
		op_buffer_string(&key, op_lasting_image_name(profile, row->image, row->image_name));
		op_buffer_string(&key, function->naming == OP_NAMED_BY_IMAGE ? "" : function->name);
		uint32_t id = op_intern_add(&comparison->keys, key.data, key.size);
		op_vector_extend(&comparison->pairs, id);
		struct pair *pair = &comparison->pairs.items[id - 1];
		for (size_t i = 0; pair->rows[side] && i < view->columns->list.count; i++)
			op_weight_add(&pair->rows[side]->weights[i], row->weights[i]);
		if (!pair->rows[side])
			pair->shown = pair->rows[side] = row;
	}
}

static double share(const struct comparison *comparison, const struct pair *pair, int side,
		    size_t column)
{
	return op_percent(pair->rows[side] ? pair->rows[side]->weights[column] : 0,
			  comparison->views[side]->columns->list.items[column].weight);
}

static uint64_t amount(const struct comparison *comparison, const struct pair *pair, int side,
		       size_t column)
{
	const struct op_view *view = comparison->views[side];

	return op_profile_amount(view->profile, view->columns->list.items[column].event,
				 pair->rows[side] ? pair->rows[side]->weights[column] : 0);
}

static double change(const struct comparison *comparison, const struct pair *pair, size_t column)
{
	double was = share(comparison, pair, FIRST, column);
	double is = share(comparison, pair, SECOND, column);

	if (!pair->rows[SECOND])
		return -INFINITY;
	if (was == 0)
		return is == 0 ? 0 : INFINITY;
	return 100 * (is - was) / was;
}

static bool is_shown(const struct comparison *comparison, const struct pair *pair)
{
	const struct op_view *view = comparison->views[SECOND];

	for (size_t i = 0; i < view->columns->list.count; i++)
		if (fabs(change(comparison, pair, i)) >= view->options->threshold)
			return true;
	return false;
}

static void add_fields(struct comparison *comparison)
{
	const struct op_view *view = comparison->views[SECOND];
	bool one_application = true;
	bool own_code = true;

	op_add_address_field(view);
	for (size_t i = 0; i < view->columns->list.count; i++) {
		size_t start = view->table->fields.count;

		// Text shows a function that is gone with its old amount, and data with 0.
		op_add_figure_fields(view, i);
		for (size_t at = start; at < view->table->fields.count; at++) {
			struct op_field *field = &view->table->fields.items[at];

			if (field->kind == OP_FIELD_AMOUNT || field->kind == OP_FIELD_PERCENT)
				field->key = NULL;
		}
		op_vector_push(&comparison->own_fields, view->table->fields.count);
		op_add_figure_field(view, i, OP_FIELD_AMOUNT, NULL, "amount");
		op_add_figure_field(view, i, OP_FIELD_PERCENT, NULL, "percent");
		op_add_figure_field(view, i, OP_FIELD_AMOUNT, NULL, "first_amount");
		op_add_figure_field(view, i, OP_FIELD_PERCENT, NULL, "first_percent");
		op_add_figure_field(view, i, OP_FIELD_CHANGE, "diff %", "diff_percent");
	}
	op_vector_each(pair, &comparison->pairs) {
		one_application &= op_equal(pair->shown->application_name,
					    comparison->pairs.items[0].shown->application_name);
		own_code &= !is_shown(comparison, pair) ||
			    pair->shown->image == pair->shown->executable;
	}
	op_add_name_fields(view, own_code, one_application);
	op_table_add_field(view->table, OP_FIELD_TEXT, NULL, "status");
}

static void mark_gone(const struct comparison *comparison, const struct pair *pair,
		      union op_cell *cell)
{
	op_vector_each(field, &comparison->views[SECOND]->table->fields) {
		if (!field->key && field->kind == OP_FIELD_AMOUNT)
			cell->amount = amount(comparison, pair, FIRST, field->column);
		else if (!field->key && field->kind == OP_FIELD_PERCENT)
			cell->percent = -INFINITY;
		cell++;
	}
}

static void add_pair(const struct comparison *comparison, const struct pair *pair,
		     uint64_t *running)
{
	const struct op_view *view = comparison->views[SECOND];
	op_auto_free uint64_t *zeros = op_alloc(view->columns->list.count, sizeof(*zeros));
	struct op_row_facts facts = op_tally_facts(pair->shown, running);
	const char *status = pair->rows[FIRST] ? "both" : "new";

	if (!pair->rows[SECOND])
		facts.weights = zeros;
	union op_cell *cells = op_add_row(view, &facts);
	for (size_t i = 0; i < view->columns->list.count; i++) {
		union op_cell *own = cells + comparison->own_fields.items[i];

		own[FIRST_AMOUNT].amount = amount(comparison, pair, FIRST, i);
		own[FIRST_PERCENT].percent = share(comparison, pair, FIRST, i);
		own[CHANGE].percent = change(comparison, pair, i);
	}
	if (!pair->rows[SECOND])
		mark_gone(comparison, pair, cells);
	cells[view->table->fields.count - 1].text = pair->rows[SECOND] ? status : "gone";
}

static int compare_pairs(const void *left, const void *right, void *order)
{
	return op_tally_compare(((const struct pair *)left)->shown,
				((const struct pair *)right)->shown, order);
}

struct op_error *op_diff_table(const struct op_view *first, const struct op_view *second)
{
	op_auto(comparison) struct comparison comparison = { .views = { first, second } };
	op_auto_free uint64_t *running = op_alloc(second->columns->list.count, sizeof(*running));

	OP_TRY(check_columns(first, second));
	add_side(&comparison, FIRST);
	add_side(&comparison, SECOND);
	if (comparison.pairs.count)
		qsort_r(comparison.pairs.items, comparison.pairs.count, sizeof(struct pair),
			compare_pairs, (void *)&second->options->order);
	add_fields(&comparison);
	op_vector_each(pair, &comparison.pairs)
		if (is_shown(&comparison, pair))
			add_pair(&comparison, pair, running);
	return NULL;
}
