// Finds our own helpers and agents, in the build tree or under any prefix.
#pragma once

#include "libop/base/error.h"

// Both give an absolute path, which the caller frees.
OP_CHECK struct op_error *op_find_program(const char *name, char **path);
OP_CHECK struct op_error *op_find_library(const char *name, char **path);
