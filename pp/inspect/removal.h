// Removes a session, and nothing else.
#pragma once

#include "libop/base/error.h"

// `path` is the session's own directory. It is left whole if it may be being recorded, if it is a
// link, or if it holds anything that opscope does not write.
OP_CHECK struct op_error *op_session_remove(const char *session_dir, const char *path);
