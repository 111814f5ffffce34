// How a process's namespaces differ from ours.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "libop/base/error.h"

// The CLOCK_MONOTONIC offset, in nanoseconds, in the text of a timens_offsets file.
bool op_clock_offset_parse(const char *text, int64_t *offset);
// What the task's CLOCK_MONOTONIC is ahead of the kernel's. False if that cannot be learnt.
bool op_proc_clock_offset(pid_t tid, int64_t *offset);
// The same for the children that it would start now.
bool op_proc_childrens_clock_offset(pid_t tid, int64_t *offset);
// The same for this process, or 0.
int64_t op_own_clock_offset(void);

// Whether the user, as we number them, is root in the task's user namespace.
bool op_proc_is_root_for(pid_t tid, uid_t user);

// Whether we see cgroups under the paths that the kernel's records give.
bool op_sees_all_cgroups(void);

// Fails if /proc numbers processes otherwise than we do.
OP_CHECK struct op_error *op_proc_check_mount(void);
