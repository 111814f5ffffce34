// Control groups. A cgroup's path starts at the root of its hierarchy, as in /proc/PID/cgroup.
#pragma once

#include <sys/types.h>

#include "libop/base/buffer.h"
#include "libop/base/error.h"

// Of the hierarchies in a /proc/PID/cgroup file, the path in the one that says most: see
// doc/containers.md. NULL if there is none. The caller frees it.
char *op_cgroup_parse(const char *text);
char *op_proc_cgroup(pid_t tid);

// The path in the hierarchy that accounts for memory, or NULL. The caller frees it.
char *op_memory_cgroup_parse(const char *text);

// Where a hierarchy is mounted.
struct op_cgroup_mount {
	char *directory;
	char *root; // the cgroup that the directory shows
};

// Finds a controller's in the text of a mountinfo file. False if it is not there.
bool op_cgroup_mount_parse(const char *text, const char *controller, struct op_cgroup_mount *mount);
// The directory of a cgroup, or NULL if the mount does not show it. The caller frees it.
char *op_cgroup_directory(const struct op_cgroup_mount *mount, const char *path);
// Finds the one that perf events know.
OP_CHECK struct op_error *op_cgroup_mount_find(struct op_cgroup_mount *mount);
void op_cgroup_mount_cleanup(struct op_cgroup_mount *mount);

// Opens a cgroup of that hierarchy, given by its path or by its directory.
OP_CHECK struct op_error *op_cgroup_open(const char *name, int *fd);
// Calls `visit` for each cgroup below the mount, with the id that samples carry.
void op_cgroup_each(const struct op_cgroup_mount *mount,
		    void (*visit)(void *, uint64_t id, const char *path), void *context);
