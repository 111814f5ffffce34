// Reads the text that 'perf script' prints. doc/exchange.md says what is kept.
#pragma once

#include "pp/import/readers.h"

bool op_is_perf_script(struct op_bytes text);
OP_CHECK struct op_error *op_read_perf_script(struct op_profile *profile, struct op_bytes text,
					      bool chosen);
