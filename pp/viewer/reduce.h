// Makes a page's tables small enough for a browser. Every event keeps its total on each side.
#pragma once

#include "pp/viewer/tables.h"

// Chooses the step, adds together the samples that the page cannot tell apart, and sorts them.
// Whatever else the limits take is described in the tables' `reductions`.
void op_page_reduce(struct op_page_tables *tables, struct op_page_limits limits);
