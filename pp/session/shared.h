// What the subcommands that show tables share.
#pragma once

#include "libop/base/json.h"
#include "pp/command/command.h"
#include "pp/report/data_table.h"
#include "pp/session/subcommand.h"

// Opens a JSON document, for op_table_render() to finish.
void op_table_begin_json(struct op_json *json, const char *report);
// Appends the table to `json->out`, whatever the format.
void op_table_render(struct op_json *json, const struct op_table *table,
		     enum op_table_format format);

// As op_report_input_select(), for the session that `word` stands for.
OP_CHECK struct op_error *op_select_input(struct op_report_input *input, const char *word,
					  const char *const *specification, unsigned detail);
// The event of `other` that has samples and measures what the first input's default event does.
OP_CHECK struct op_error *op_matching_event(const struct op_report_input *first,
					    const struct op_report_input *other, uint32_t *event);
