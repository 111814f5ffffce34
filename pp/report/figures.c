#include "pp/report/figures.h"

#include <inttypes.h>
#include <math.h>

#include "libop/base/units.h"
#include "pp/model/metrics.h"
#include "pp/report/amount.h"
#include "pp/report/header.h"

const char *op_unit_title(const struct op_event_info *event)
{
	static const char *const titles[] = {
		[OP_UNIT_COUNT] = "count", [OP_UNIT_NANOSECONDS] = "ns", [OP_UNIT_BYTES] = "bytes"
	};

	if (event->flags & OP_EVENT_TRACED && event->unit == OP_UNIT_COUNT)
		return "calls";
	return event->flags & OP_EVENT_SAMPLED ? "samples" : titles[event->unit];
}

static const struct op_event_info *event_of(const struct op_view *view, size_t column)
{
	return &view->profile->events.items[view->columns->list.items[column].event].info;
}

const char *op_amount_title(const struct op_event_info *event)
{
	if (op_event_metric(event))
		return event->flags & OP_EVENT_LIVE ? "live" : event->name;
	return op_display_unit(event) == OP_UNIT_NANOSECONDS ? "time" : op_unit_title(event);
}

size_t op_add_figure_field(const struct op_view *view, size_t column, enum op_field_kind kind,
			   const char *title, const char *key)
{
	op_auto_free char *label = op_column_label(view->profile, view->columns, column);
	size_t field = op_table_add_field(view->table, kind, title, key);

	view->table->fields.items[field].column = column;
	view->table->fields.items[field].unit = op_display_unit(event_of(view, column));
	view->table->fields.items[field].label = op_table_string(view->table, label);
	return field;
}

void op_add_address_field(const struct op_view *view)
{
	if (view->options->addresses)
		op_table_add_field(view->table, OP_FIELD_ADDRESS, "vma", "address");
}

void op_add_figure_fields(const struct op_view *view, size_t column)
{
	const char *unit = op_amount_title(event_of(view, column));
	op_auto_free char *running = op_format("cum. %s", unit);

	op_add_figure_field(view, column, OP_FIELD_AMOUNT, unit, "amount");
	if (view->options->accumulated)
		op_add_figure_field(view, column, OP_FIELD_RUNNING_AMOUNT,
				    op_table_string(view->table, running), "cumulative_amount");
	op_add_figure_field(view, column, OP_FIELD_PERCENT, "%", "percent");
	if (view->options->accumulated)
		op_add_figure_field(view, column, OP_FIELD_RUNNING_PERCENT, "cum. %",
				    "cumulative_percent");
}

void op_add_source_fields(const struct op_view *view)
{
	if (!view->options->source_lines)
		return;
	op_table_add_field(view->table, OP_FIELD_SOURCE, "linenr info", NULL);
	op_table_add_field(view->table, OP_FIELD_FILE, NULL, "file");
	op_table_add_field(view->table, OP_FIELD_LINE, NULL, "line");
}

static double share(const struct op_view *view, const struct op_row_facts *facts,
		    const uint64_t *weights, size_t column)
{
	return op_percent(weights[column], facts->wholes ?
						   facts->wholes[column] :
						   view->columns->list.items[column].weight);
}

static uint64_t amount(const struct op_view *view, const uint64_t *weights, size_t column)
{
	return op_profile_amount(view->profile, view->columns->list.items[column].event,
				 weights[column]);
}

bool op_row_is_shown(const struct op_view *view, const struct op_row_facts *facts)
{
	for (size_t i = 0; i < view->columns->list.count; i++)
		if (share(view, facts, facts->weights, i) >= view->options->threshold)
			return true;
	return false;
}

static union op_cell text_cell(const struct op_view *view, const char *text)
{
	return (union op_cell){ .text = op_table_string(view->table, text ?: "") };
}

static const char *file_name(const struct op_view *view, const struct op_code_place *place)
{
	const char *slash = place->file ? strrchr(place->file, '/') : NULL;

	return slash && !view->options->full_paths ? slash + 1 : place->file;
}

static union op_cell source_cell(const struct op_view *view, const struct op_code_place *place)
{
	if (!place->file || !*place->file)
		return text_cell(view, "(no location information)");
	op_auto_free char *text = op_format("%s:%" PRIu32, file_name(view, place), place->line);
	return text_cell(view, text);
}

static union op_cell make_cell(const struct op_view *view, const struct op_field *field,
			       const struct op_row_facts *facts)
{
	size_t column = field->column;

	switch (field->kind) {
	case OP_FIELD_AMOUNT:
		return (union op_cell){ .amount = amount(view, facts->weights, column) };
	case OP_FIELD_RUNNING_AMOUNT:
		return (union op_cell){ .amount = amount(view, facts->running, column) };
	case OP_FIELD_PERCENT:
		return (union op_cell){ .percent = share(view, facts, facts->weights, column) };
	case OP_FIELD_RUNNING_PERCENT:
		return (union op_cell){ .percent = share(view, facts, facts->running, column) };
	case OP_FIELD_SHARE:
		return (union op_cell){ .percent = NAN };
	case OP_FIELD_OPTIONAL:
		return (union op_cell){ .amount = OP_ABSENT };
	case OP_FIELD_ADDRESS:
		return (union op_cell){ .amount = facts->place.address };
	case OP_FIELD_LINE:
		return (union op_cell){ .amount = facts->place.line };
	case OP_FIELD_SOURCE:
		return source_cell(view, &facts->place);
	case OP_FIELD_FILE:
		return text_cell(view, file_name(view, &facts->place));
	case OP_FIELD_IMAGE:
		return text_cell(view, facts->image);
	case OP_FIELD_APPLICATION:
		return text_cell(view, facts->application);
	case OP_FIELD_SYMBOL:
		return text_cell(view, facts->symbol);
	case OP_FIELD_TEXT:
		return text_cell(view, "");
	default:
		return (union op_cell){ 0 };
	}
}

union op_cell *op_add_row(const struct op_view *view, const struct op_row_facts *facts)
{
	union op_cell *cells = op_table_add_row(view->table, facts->depth);

	for (size_t i = 0; i < view->columns->list.count; i++)
		op_weight_add(&facts->running[i], facts->weights[i]);
	for (size_t i = 0; i < view->table->fields.count; i++)
		cells[i] = make_cell(view, &view->table->fields.items[i], facts);
	return cells;
}
