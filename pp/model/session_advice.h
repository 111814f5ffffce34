// What every reader says of a session that is missing, empty or not ours.
#pragma once

#include "libop/base/error.h"
#include "libop/base/vector.h"

// Adds to the error which sessions there are besides `except`, or how to make one.
OP_CHECK struct op_error *op_suggest_sessions(struct op_error *error, const char *session_dir,
					      const char *except);
// Appends the slices of the session called `name`, at `path`. None is an error, with a remedy.
OP_CHECK struct op_error *op_list_slices(const char *session_dir, const char *name,
					 const char *path, op_strings *slices);
