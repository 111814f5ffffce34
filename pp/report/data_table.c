#include "pp/report/data_table.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "libop/base/text.h"
#include "libop/base/units.h"
#include "pp/report/header.h"

struct op_error *op_table_format_parse(const char *name, const char *choices,
				       enum op_table_format *format)
{
	static const char *const names[] = { "text", "json", "csv" };

	for (*format = OP_TABLE_TEXT; *format < OP_LENGTH(names); ++*format)
		if (!name || op_equal(name, names[*format]))
			return NULL;
	return op_error_new("--format takes %s, not '%s'", choices, name);
}

static bool is_absent(enum op_field_kind kind, union op_cell cell)
{
	if (op_field_holds_text(kind))
		return !*cell.text;
	if (op_field_holds_percent(kind))
		return !isfinite(cell.percent);
	return (kind == OP_FIELD_LINE && !cell.amount) ||
	       (kind == OP_FIELD_OPTIONAL && cell.amount == OP_ABSENT);
}

// As text, since many parsers keep only 53 bits of a number.
static struct op_quantity format_address(uint64_t address)
{
	struct op_quantity out;

	snprintf(out.text, sizeof(out.text), "0x%" PRIx64, address);
	return out;
}

static void add_csv_text(struct op_buffer *out, const char *text)
{
	op_auto(op_buffer) struct op_buffer safe = { 0 };
	char first = text[strspn(text, " ")];

	op_append_printable(&safe, text);
	out->failed |= safe.failed;
	op_buffer_text(out, first && strchr("=+-@", first) ? "\"'" : "\"");
	for (const char *at = op_buffer_as_text(&safe); *at; at++)
		op_buffer_add(out, *at == '"' ? "\"\"" : at, *at == '"' ? 2 : 1);
	op_buffer_text(out, "\"");
}

static void add_csv_cell(struct op_buffer *out, enum op_field_kind kind, union op_cell cell)
{
	if (is_absent(kind, cell))
		return;
	if (op_field_holds_text(kind))
		add_csv_text(out, cell.text);
	else if (op_field_holds_percent(kind))
		op_buffer_printf(out, "%.15g", cell.percent);
	else if (kind == OP_FIELD_ADDRESS)
		op_buffer_text(out, format_address(cell.amount).text);
	else
		op_buffer_printf(out, "%" PRIu64, cell.amount);
}

static void add_csv_headings(struct op_buffer *out, const struct op_table *table)
{
	op_auto(op_intern) struct op_intern used = { 0 };
	op_auto(op_buffer) struct op_buffer name = { 0 };
	bool several = false;

	op_vector_each(field, &table->fields)
		several |= field->column > 0;
	op_buffer_text(out, "depth");
	op_vector_each(field, &table->fields) {
		if (!field->key)
			continue;
		op_buffer_clear(&name);
		op_buffer_text(&name, field->key);
		if (several && field->label)
			op_buffer_printf(&name, " %s", field->label);
		// Events that differ in their unit mask alone have one label.
		if (op_intern_find(&used, name.data, name.size))
			op_buffer_printf(&name, " #%zu", field->column + 1);
		op_intern_add(&used, name.data, name.size);
		op_buffer_text(out, ",");
		if (several && field->label)
			add_csv_text(out, op_buffer_as_text(&name));
		else
			op_buffer_text(out, field->key);
	}
	op_buffer_text(out, "\n");
}

void op_csv_table(struct op_buffer *out, const struct op_table *table, bool headings)
{
	if (headings)
		add_csv_headings(out, table);
	for (size_t row = 0; row < table->depths.count; row++) {
		op_buffer_printf(out, "%" PRIu32, table->depths.items[row]);
		for (size_t i = 0; i < table->fields.count; i++) {
			if (!table->fields.items[i].key)
				continue;
			op_buffer_text(out, ",");
			add_csv_cell(out, table->fields.items[i].kind, op_table_row(table, row)[i]);
		}
		op_buffer_text(out, "\n");
	}
}

static void add_json_cell(struct op_json *json, const struct op_field *field, union op_cell cell)
{
	op_json_key(json, field->key);
	if (is_absent(field->kind, cell))
		op_json_null(json);
	else if (op_field_holds_text(field->kind))
		op_json_string(json, cell.text);
	else if (op_field_holds_percent(field->kind))
		op_json_double(json, cell.percent);
	else if (field->kind == OP_FIELD_ADDRESS)
		op_json_string(json, format_address(cell.amount).text);
	else
		op_json_unsigned(json, cell.amount);
}

static void add_json_figures(struct op_json *json, const struct op_table *table,
			     const union op_cell *cells)
{
	const struct op_field *last = NULL;

	op_vector_each(field, &table->fields) {
		if (!field->key || !field->label)
			continue;
		if (!last)
			op_json_begin_array(op_json_key(json, "figures"));
		else if (field->column != last->column)
			op_json_end_object(json);
		if (!last || field->column != last->column)
			op_json_begin_object(json);
		add_json_cell(json, field, cells[field - table->fields.items]);
		last = field;
	}
	if (last) {
		op_json_end_object(json);
		op_json_end_array(json);
	}
}

void op_json_rows(struct op_json *json, const struct op_table *table)
{
	op_json_begin_array(json);
	for (size_t row = 0; row < table->depths.count; row++) {
		const union op_cell *cells = op_table_row(table, row);

		op_json_begin_object(json);
		op_json_unsigned(op_json_key(json, "depth"), table->depths.items[row]);
		op_vector_each(field, &table->fields)
			if (field->key && !field->label)
				add_json_cell(json, field, cells[field - table->fields.items]);
		add_json_figures(json, table, cells);
		op_json_end_object(json);
	}
	op_json_end_array(json);
}

static void add_json_column(struct op_json *json, const struct op_view *view, size_t index)
{
	const struct op_profile *profile = view->profile;
	const struct op_column *column = &view->columns->list.items[index];
	const struct op_event_info *event = &profile->events.items[column->event].info;
	op_auto_free char *label = op_column_label(profile, view->columns, index);

	op_json_begin_object(json);
	op_json_string(op_json_key(json, "label"), label);
	op_json_string(op_json_key(json, "event"), event->name);
	op_json_unsigned(op_json_key(json, "count"), op_profile_period(profile, column->event));
	op_json_unsigned(op_json_key(json, "unit_mask"), event->unit_mask);
	op_json_string(op_json_key(json, "unit"), op_unit_title(event));
	op_json_unsigned(op_json_key(json, "total"),
			 op_profile_amount(profile, column->event, column->weight));
	op_json_end_object(json);
}

static void add_json_measure(struct op_json *json, const struct op_recording *recording,
			     const char *key, uint64_t value)
{
	if (recording->measured)
		op_json_unsigned(op_json_key(json, key), value);
	else
		op_json_null(op_json_key(json, key));
}

static void add_json_recording(struct op_json *json, const struct op_profile *profile)
{
	static const char *const properties[] = { OP_PROPERTY_COMMAND, OP_PROPERTY_HOST,
						  OP_PROPERTY_CPU_NAME };
	const struct op_recording *recording = &profile->recording;

	op_json_begin_object(json);
	for (size_t i = 0; i < OP_LENGTH(properties); i++) {
		const char *value = op_profile_property(profile, properties[i]);

		op_json_string(op_json_key(json, properties[i]), *value ? value : NULL);
	}
	op_json_unsigned(op_json_key(json, "samples"), op_profile_sample_count(profile));
	add_json_measure(json, recording, "lost_samples", recording->lost_samples);
	add_json_measure(json, recording, "throttles", recording->throttles);
	add_json_measure(json, recording, "start_ns", recording->start);
	add_json_measure(json, recording, "end_ns", recording->end);
	add_json_measure(json, recording, "elapsed_ns", recording->elapsed);
	add_json_measure(json, recording, "cpu_time_ns", recording->cpu_time);
	op_json_end_object(json);
}

void op_json_report(struct op_buffer *out, const struct op_view *view, const char *report)
{
	struct op_json json = { .out = out, .line_depth = 2 };

	op_json_begin_report(&json, report);
	add_json_recording(op_json_key(&json, "recording"), view->profile);
	op_json_begin_array(op_json_key(&json, "columns"));
	for (size_t i = 0; i < view->columns->list.count; i++)
		add_json_column(&json, view, i);
	op_json_end_array(&json);
	op_json_rows(op_json_key(&json, "rows"), view->table);
	op_json_end_object(&json);
}
