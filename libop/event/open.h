// perf_event_open(), with errors that say what to do.
#pragma once

#include <errno.h>
#include <linux/perf_event.h>
#include <stdbool.h>
#include <sys/types.h>

#include "libop/base/error.h"

// Opens an event, close-on-exec. `pid` and `cpu` are as in perf_event_open(2), and `name` is for
// messages. An error's code is the kernel's.
OP_CHECK struct op_error *op_event_open(const struct perf_event_attr *attr, const char *name,
					pid_t pid, int cpu, int *fd);
// The same for the tasks of a cgroup, given by a descriptor of its directory.
OP_CHECK struct op_error *op_event_open_in_cgroup(const struct perf_event_attr *attr,
						  const char *name, int cgroup, int cpu, int *fd);
// Tries the event on the calling thread without starting it. Gives 0 or an errno value.
int op_event_probe(const struct perf_event_attr *attr);
// The error that op_event_open() gives for that errno value.
OP_CHECK struct op_error *op_event_open_error(int code, const struct perf_event_attr *attr,
					      const char *name, pid_t pid);

// Whether an errno value means that the hardware cannot do it, whoever asks.
static inline bool op_event_is_unsupported(int code)
{
	return code == ENOENT || code == ENODEV || code == EOPNOTSUPP || code == ENXIO;
}

static inline bool op_event_is_forbidden(int code)
{
	return code == EACCES || code == EPERM;
}

// The value of kernel.perf_event_paranoid.
long op_event_paranoia(void);
bool op_has_capability(int capability);
// Raises a resource limit as far as any user may.
void op_raise_soft_limit(int resource);
