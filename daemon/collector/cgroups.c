#include "daemon/collector/cgroups.h"

#include "libop/base/clock.h"
#include "libop/base/text.h"
#include "libop/proc/namespaces.h"

#define REREAD_INTERVAL OP_SECOND

// The kernel reports no removals, so at the limit most are long gone.
enum { PATH_LIMIT = 1 << 16 };

static void forget_paths(struct op_cgroups *cgroups)
{
	op_map_each(slot, &cgroups->paths)
		free(op_map_get_pointer(&cgroups->paths, slot->key));
	op_map_cleanup(&cgroups->paths);
}

void op_cgroups_cleanup(struct op_cgroups *cgroups)
{
	forget_paths(cgroups);
	op_cgroup_mount_cleanup(&cgroups->mount);
}

static void remember(void *context, uint64_t id, const char *path)
{
	struct op_cgroups *cgroups = context;

	if (!op_map_get(&cgroups->paths, id))
		op_map_put_pointer(&cgroups->paths, id, op_strdup(path));
}

static void make_room(struct op_cgroups *cgroups)
{
	if (cgroups->paths.count >= PATH_LIMIT)
		forget_paths(cgroups);
}

void op_cgroups_announce(struct op_cgroups *cgroups, uint64_t id, const char *path)
{
	make_room(cgroups);
	if (op_sees_all_cgroups())
		remember(cgroups, id, path);
}

static const char *path_of(struct op_cgroups *cgroups, uint64_t id)
{
	if (!op_map_get(&cgroups->paths, id)) {
		make_room(cgroups);
		if (!cgroups->mount.directory)
			op_error_free(op_cgroup_mount_find(&cgroups->mount));
		if (cgroups->mount.directory)
			op_cgroup_each(&cgroups->mount, remember, cgroups);
		remember(cgroups, id, "");
	}
	return op_map_get_pointer(&cgroups->paths, id);
}

static char *read_path(const struct op_process *process)
{
	op_auto_free char *path = op_proc_cgroup((pid_t)process->running_tid);

	if (!path || !op_equal(path, "/") || !process->cgroup || op_equal(process->cgroup, "/"))
		return op_take(&path);
	// Version 1 shows a process that is exiting in the root. It has no command line by then.
	op_auto_free char *command = op_proc_command((pid_t)process->running_tid);
	return command ? op_take(&path) : NULL;
}

bool op_cgroups_update(struct op_cgroups *cgroups, struct op_process *process, uint64_t id,
		       uint64_t time)
{
	bool moved = id && id != process->cgroup_id;

	if (!process->id.tgid || (!moved && (time < process->cgroup_due || process->ended)))
		return false;
	process->cgroup_id = id ? id : process->cgroup_id;
	process->cgroup_due = time + REREAD_INTERVAL;
	// The id is exact, and outlives the process. But the root may only mean that this machine
	// keeps its groups in another hierarchy.
	const char *exact = id ? path_of(cgroups, id) : "";
	op_auto_free char *path = strlen(exact) > 1 ? op_strdup(exact) : read_path(process);

	if (!path && !process->cgroup && *exact)
		path = op_strdup(exact);
	if (!path || (process->cgroup && op_equal(path, process->cgroup)))
		return false;
	free(process->cgroup);
	process->cgroup = op_take(&path);
	return true;
}
