// The reports that charge each sample to the code it was taken in. Each fills an empty table.
#pragma once

#include "pp/report/table.h"
#include "pp/report/tally.h"

// A row for each application, then its images as parts of it, unless it ran only its own.
void op_summary_table(struct op_table *table, const struct op_profile *profile,
		      const struct op_columns *columns, const struct op_view_options *options);
// A row for each function of each application.
void op_symbol_table(struct op_table *table, const struct op_profile *profile,
		     const struct op_columns *columns, const struct op_view_options *options);
