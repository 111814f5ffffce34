// opreport -l { FIRST } { SECOND }: how each function's share changed.
#pragma once

#include "pp/report/figures.h"

// Fills the empty table of `second`. Functions are matched by name, within applications and images
// of one name. Profiles whose columns differ are an error.
OP_CHECK struct op_error *op_diff_table(const struct op_view *first, const struct op_view *second);

// An image's `shown` name without the pid and the addresses, which differ from run to run.
const char *op_lasting_image_name(const struct op_profile *profile, uint32_t id, const char *shown);
