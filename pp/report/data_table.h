// Renders tables for programs. doc/reports.md describes both formats.
#pragma once

#include "libop/base/json.h"
#include "pp/report/figures.h"

enum op_table_format { OP_TABLE_TEXT, OP_TABLE_JSON, OP_TABLE_CSV };
#define OP_TABLE_FORMATS "text, json or csv"

// NULL gives text. `choices` is for the message.
OP_CHECK struct op_error *op_table_format_parse(const char *name, const char *choices,
						enum op_table_format *format);

// A line of keys if `headings` is set, then a line for each row. No cell reads as a formula.
void op_csv_table(struct op_buffer *out, const struct op_table *table, bool headings);
// An array with an object for each row.
void op_json_rows(struct op_json *json, const struct op_table *table);
// A whole document: the recording, its columns and the rows. `report` names the kind of table.
void op_json_report(struct op_buffer *out, const struct op_view *view, const char *report);
