// The fields that give a profile's columns in a table.
#pragma once

#include "pp/model/columns.h"
#include "pp/report/table.h"

// Adds an amount and a percentage. With no `title`, the amount is named after its unit.
void op_add_figure_fields(struct op_table *table, const struct op_profile *profile,
			  const struct op_columns *columns, size_t column, const char *title);
