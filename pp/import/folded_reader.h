// Reads folded stacks: "main;work;leaf 42". doc/exchange.md has the rules.
#pragma once

#include "pp/import/readers.h"

// Every frame becomes a function, the first too, and the samples belong to a process with no name.
// Unless the format was `chosen`, a file that has the two-count form is refused.
OP_CHECK struct op_error *op_read_folded(struct op_profile *profile, struct op_bytes text,
					 bool chosen);
