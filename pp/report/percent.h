// Percentages, as OProfile prints them and --threshold takes them.
#pragma once

#include "libop/base/units.h"

// Seven characters: "73.5366", " 1.3267", "100.000", "5.0e-04" or "      0".
struct op_quantity op_format_percent(double percent);
// The same with a sign, "+33.3090". Infinities are "+++" and "---".
struct op_quantity op_format_change(double percent);
// "0.5" or "0.5%", from 0 to 100. NULL gives 0.
OP_CHECK struct op_error *op_parse_threshold(const char *text, double *percent);
