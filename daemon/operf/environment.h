// What operf changes in its command's environment, so that runtimes name their generated code.
#pragma once

#include <stdbool.h>

#include "daemon/operf/litter.h"
#include "libop/base/error.h"
#include "libop/base/vector.h"

// Appends NAME=VALUE settings, which keep what the user had set. With `inject`, runtimes load
// their agent or log their code unasked, and `litter` learns what that will leave behind. An error
// means only that some code may go unnamed. `arguments` are to follow the command's first word.
OP_CHECK struct op_error *operf_environment(const char *session_dir, const char *const *command,
					    bool inject, op_strings *variables,
					    op_strings *arguments, struct operf_litter *litter);
