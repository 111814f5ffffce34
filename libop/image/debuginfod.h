// Files from the servers in DEBUGINFOD_URLS. Each function gives a path in the client's cache,
// which the caller frees, or NULL if the variable is unset, the library is missing or no server has
// it. One thread uses them.
#pragma once

#include "libop/base/cursor.h"

char *op_debuginfod_debug_file(struct op_bytes build_id);
char *op_debuginfod_executable(struct op_bytes build_id);
