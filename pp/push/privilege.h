// Giving up root for good.
#pragma once

#include <sys/types.h>

#include "libop/base/error.h"

// Becomes the user "opscope", or else "nobody", with no capability and no way to gain one. That
// user's other processes cannot look into this one. `group` is the one further group, or NULL.
// Call it before starting a thread.
OP_CHECK struct op_error *op_drop_privilege(const gid_t *group);
