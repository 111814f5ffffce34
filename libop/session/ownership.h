// Keeps root from recording into a place that another user prepared.
#pragma once

#include "libop/base/error.h"

// For root, fails if a part of the way to the session directory, or to its samples or logs, lies in
// a directory where anyone can write, such as /tmp, and belongs to a third user. Parts that do not
// exist yet pass. The user who ran sudo counts as root.
OP_CHECK struct op_error *op_session_check_owners(const char *session_dir);
