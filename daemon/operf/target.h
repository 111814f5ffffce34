// The running process that operf attaches to.
#pragma once

#include <sys/types.h>

#include "libop/base/error.h"

// Checks that `pid` is a live process. `*ended` becomes readable when its last thread has exited.
OP_CHECK struct op_error *operf_target_watch(pid_t pid, int *ended);
// Its command line as a shell would need it typed, or its pid. The caller frees it.
char *operf_target_describe(pid_t pid);
