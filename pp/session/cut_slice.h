// Rewrites one slice so that it holds only a range of time.
#pragma once

#include "pp/model/time_range.h"

// Makes a new slice in `session`, or on failure none. What is damaged is left out.
OP_CHECK struct op_error *op_cut_slice(const char *path, struct op_time_range range,
				       const char *session);
