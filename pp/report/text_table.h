// Renders tables in OProfile's two text layouts. Both append text that is safe on a terminal.
#pragma once

#include "libop/base/buffer.h"
#include "pp/report/table.h"

// Left-aligned fields under one line of titles, as in opreport -l.
void op_text_listing(struct op_buffer *out, const struct op_table *table, bool headings);
// Right-aligned figures under boxed headings, then a name: the application for a row of depth 0,
// and the image for its indented parts.
void op_text_summary(struct op_buffer *out, const struct op_table *table, bool headings);
