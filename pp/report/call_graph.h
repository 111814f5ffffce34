// opreport -c: a block for each function, with its callers above it and its callees below.
#pragma once

#include "pp/model/arcs.h"
#include "pp/report/table.h"
#include "pp/report/tally.h"

// Fills an empty table. A function's own row has depth 0, and the rest of its block depth 1.
void op_call_graph_table(struct op_table *table, const struct op_profile *profile,
			 const struct op_columns *columns, const struct op_arcs *arcs,
			 const struct op_view_options *options);
