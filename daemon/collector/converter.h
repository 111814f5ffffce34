// Runs opjitconv on a slice, as a child process.
#pragma once

#include "libop/base/error.h"

// Returns when it has finished. Whatever it printed comes back as the error.
OP_CHECK struct op_error *op_convert_slice(const char *path);
