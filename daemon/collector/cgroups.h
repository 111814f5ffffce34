// Keeps track of which cgroup each process is in.
#pragma once

#include "daemon/collector/process.h"
#include "libop/proc/cgroup.h"

// All zeros is a valid start.
struct op_cgroups {
	struct op_map paths; // by the kernel's id; "" for one that cannot be found
	struct op_cgroup_mount mount;
};

void op_cgroups_cleanup(struct op_cgroups *cgroups);
// The kernel has reported a new cgroup.
void op_cgroups_announce(struct op_cgroups *cgroups, uint64_t id, const char *path);
// Brings the process's cgroup up to date. `id` is a sample's, or 0. True if it has changed.
bool op_cgroups_update(struct op_cgroups *cgroups, struct op_process *process, uint64_t id,
		       uint64_t time);
