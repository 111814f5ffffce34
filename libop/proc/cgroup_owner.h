// Whom a cgroup belongs to, as far as its path tells: a container, or else a systemd unit.
#pragma once

#include <limits.h>
#include <stddef.h>

enum op_cgroup_kind { OP_CGROUP_PLAIN, OP_CGROUP_UNIT, OP_CGROUP_CONTAINER };

struct op_cgroup_owner {
	enum op_cgroup_kind kind;
	char id[NAME_MAX + 1]; // a container's whole id or name, or the unit; "" if plain
	char name[NAME_MAX + 1]; // the same, with an id cut to the 12 digits that `docker ps` shows
	size_t root_length; // how much of the path is the owner's own cgroup; all of it if plain
};

// Knows the layouts of Docker, containerd, CRI-O, Podman, Kubernetes and LXC, under both the
// systemd and the cgroupfs driver. The innermost container wins, and then the innermost unit.
void op_cgroup_owner_find(const char *path, struct op_cgroup_owner *owner);
