// Folded stacks: a line for each distinct stack, "comm;root;leaf COUNT", sorted bytewise by stack.
#pragma once

#include "pp/export/format.h"

void op_write_folded(struct op_buffer *out, const struct op_export *export);
