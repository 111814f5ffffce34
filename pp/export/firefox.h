// The Firefox Profiler's processed format. The export's tree needs call sites.
#pragma once

#include "pp/export/format.h"

void op_write_firefox(struct op_buffer *out, const struct op_export *export);
