// speedscope's file format: a sampled profile for each thread, in time order.
#pragma once

#include "pp/export/format.h"

void op_write_speedscope(struct op_buffer *out, const struct op_export *export);
