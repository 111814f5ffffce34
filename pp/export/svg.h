// A flame graph as one SVG file, with no script. The export's tree needs call sites.
#pragma once

#include "pp/export/format.h"

void op_write_svg(struct op_buffer *out, const struct op_export *export);
