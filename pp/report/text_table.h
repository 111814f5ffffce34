// Renders tables in OProfile's text layouts. Each appends text that is safe on a terminal.
#pragma once

#include "libop/base/buffer.h"
#include "pp/report/table.h"

// Left-aligned fields under one line of titles, as in opreport -l.
void op_text_listing(struct op_buffer *out, const struct op_table *table, bool headings);
// The same with the rows of depth 1 indented and nameless, as in opreport -d.
void op_text_details(struct op_buffer *out, const struct op_table *table, bool headings);
// The same in blocks between rules, with the rows of depth 1 indented, as in opreport -c.
void op_text_blocks(struct op_buffer *out, const struct op_table *table, bool headings);
// Right-aligned figures under boxed headings, then a name: the application for a row of depth 0,
// and the image for its indented parts.
void op_text_summary(struct op_buffer *out, const struct op_table *table, bool headings);
// A listing whose parts are indented and keep their names.
void op_text_outline(struct op_buffer *out, const struct op_table *table, bool headings);
// A listing in which each field is as wide as its widest cell.
void op_text_fitted(struct op_buffer *out, const struct op_table *table, bool headings);

static inline void op_text_columns(struct op_buffer *out, const struct op_table *table)
{
	op_text_fitted(out, table, true);
}
