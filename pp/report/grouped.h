// The report of `opreport --by`.
#pragma once

#include "pp/model/groups.h"
#include "pp/report/figures.h"

// Fills the view's empty table with a row for each group, heaviest first. With `functions`, each
// group's functions follow it as its parts.
void op_group_table(const struct op_view *view, const struct op_groups *groups, bool functions);
