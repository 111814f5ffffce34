// What operf changes in its command's environment, so that runtimes name their generated code.
#pragma once

#include <stdbool.h>

#include "libop/base/error.h"
#include "libop/base/vector.h"

// Appends NAME=VALUE settings, which keep what the user had set. With `inject`, runtimes load
// their agent unasked. An error means only that some code may go unnamed.
OP_CHECK struct op_error *operf_environment(const char *session_dir, bool inject,
					    op_strings *variables);
