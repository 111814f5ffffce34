// The fields that tables of a profile share, and how their cells are filled.
#pragma once

#include "pp/report/table.h"
#include "pp/report/tally.h"

// A table while it is filled.
struct op_view {
	struct op_table *table;
	const struct op_profile *profile;
	const struct op_columns *columns;
	const struct op_view_options *options;
};

// What an event's amounts count: "samples", "count", "ns" or "bytes".
const char *op_unit_title(const struct op_event_info *event);

// What stands above them in text.
const char *op_amount_title(const struct op_event_info *event);

// Adds a field that belongs to one of the profile's columns.
size_t op_add_figure_field(const struct op_view *view, size_t column, enum op_field_kind kind,
			   const char *title, const char *key);
// Adds the address, if the options ask for it.
void op_add_address_field(const struct op_view *view);
// Adds a column's amount and percentage, and their running totals if the options ask for them.
void op_add_figure_fields(const struct op_view *view, size_t column);
// Adds the file and line, if the options ask for them.
void op_add_source_fields(const struct op_view *view);

struct op_row_facts {
	uint32_t depth;
	const uint64_t *weights; // these three have an item for each column
	const uint64_t *wholes; // what the percentages are of; NULL for the whole columns
	uint64_t *running; // the weights of the rows so far, which this row adds to
	struct op_code_place place;
	const char *image;
	const char *application;
	const char *symbol;
};

// Whether the row reaches the threshold in any column.
bool op_row_is_shown(const struct op_view *view, const struct op_row_facts *facts);
// Adds a row, and fills the cells of every kind that the facts cover.
union op_cell *op_add_row(const struct op_view *view, const struct op_row_facts *facts);
