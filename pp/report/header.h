// The lines that open a report: the CPU, the events, the recording's times and the columns.
#pragma once

#include "pp/model/columns.h"

// Appends the lines, which are safe to print and have no newline.
void op_header_lines(const struct op_profile *profile, const struct op_columns *columns,
		     op_strings *lines);

// A column's short name, "cpu-clock:1001001" or "tid:42". The caller escapes and frees it.
char *op_column_label(const struct op_profile *profile, const struct op_columns *columns,
		      size_t column);
// "From TIME to TIME", and how much of that was not recorded. The caller frees it.
char *op_describe_range(const struct op_recording *recording);
