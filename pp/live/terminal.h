// opreport --live: draws the latest samples on the terminal until the user quits.
#pragma once

#include "libop/base/error.h"

// `words` is the profile specification.
OP_CHECK struct op_error *op_live_run(const char *const *words);
