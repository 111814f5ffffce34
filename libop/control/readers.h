// The group that may read the daemon's recordings.
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "libop/base/error.h"

#define OP_STATUS_REFUSAL "only root and the group given to --group may see the status; use sudo"

// `name` is a group's name or number, or NULL for root's group.
OP_CHECK struct op_error *op_readers_find(const char *name, gid_t *group);
// A group that has no name, and so no members.
OP_CHECK struct op_error *op_readers_find_unused(gid_t *group);
// Gives the group the current session and the saved ones that only root and one group can read.
// Links, and what root does not own, are left alone.
OP_CHECK struct op_error *op_readers_admit(const char *session_dir, gid_t group);
// Whether the process that made this connection was in the group.
bool op_readers_include_peer(gid_t group, int connection);
