// The tables of `opreport --calls`.
#pragma once

#include "pp/report/figures.h"

// Appends the functions, and with the `details` option the threads and modules, each under titles.
void op_calls_text(struct op_buffer *out, const struct op_profile *profile,
		   const struct op_view_options *options, bool headings);
// The same for programs, as one table whose "kind" tells the rows apart.
void op_calls_table(struct op_table *table, const struct op_profile *profile,
		    const struct op_view_options *options);
