// The reports that charge each sample to the code it was taken in. Each fills an empty table.
#pragma once

#include "pp/report/figures.h"

// A row for each application, then its images as parts of it, unless it ran only its own.
void op_summary_table(struct op_table *table, const struct op_profile *profile,
		      const struct op_columns *columns, const struct op_view_options *options);
// A row for each function of each application, with its addresses as parts if details are asked
// for.
void op_symbol_table(struct op_table *table, const struct op_profile *profile,
		     const struct op_columns *columns, const struct op_view_options *options);

// For tables like these: the fields that follow the figures, and what fills a row.
void op_add_name_fields(const struct op_view *view, bool own_code, bool one_application);
struct op_row_facts op_tally_facts(const struct op_tally_row *row, uint64_t *running);
