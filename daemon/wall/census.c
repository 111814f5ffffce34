#include "daemon/wall/census.h"

#include "libop/base/file.h"
#include "libop/base/text.h"
#include "libop/proc/cgroup.h"
#include "libop/proc/task.h"

enum { PROCS_FILE_LIMIT = 16 << 20 };
enum reason { UNWANTED, FOR_ITSELF, WITH_DESCENDANTS };

static bool is_named(const struct op_wall_choice *choice, uint32_t tgid)
{
	op_vector_each(chosen, &choice->tgids)
		if (*chosen == tgid)
			return true;
	op_auto_free char *program =
		choice->programs.count ?
			op_read_link(AT_FDCWD, op_proc_path((pid_t)tgid, "exe").text) :
			NULL;

	op_vector_each(chosen, &choice->programs) {
		const char *rest = program ? op_after_prefix(program, *chosen) : NULL;

		if (rest && (!*rest || op_equal(rest, " (deleted)")))
			return true;
	}
	return false;
}

bool op_wall_census_admit(struct op_wall_census *census, uint32_t tgid, uint32_t parent)
{
	if (!census->choice)
		return true;
	enum reason reason = op_map_get(&census->processes, parent);

	if (reason != WITH_DESCENDANTS)
		reason = (reason || parent == tgid) && is_named(census->choice, tgid) ? FOR_ITSELF :
											UNWANTED;
	op_map_put(&census->processes, tgid, reason);
	return reason;
}

struct cgroup_search {
	const char *top;
	struct op_map *found;
};

static void add_members(void *context, uint64_t id, const char *path)
{
	const struct cgroup_search *search = context;
	op_auto_free char *file = op_format("%s%s/cgroup.procs", search->top, path);
	op_auto(op_buffer) struct op_buffer text = { 0 };
	uint32_t tgid;

	(void)id;
	op_error_free(op_read_file(AT_FDCWD, file, PROCS_FILE_LIMIT, &text));
	for (char *at = (char *)op_buffer_as_text(&text); at; at = strchr(at, '\n'))
		if ((tgid = strtoul(at += *at == '\n', NULL, 10)))
			op_map_put(search->found, tgid, WITH_DESCENDANTS);
}

// A cgroup that is missing may be a service's that has yet to start.
static void search_cgroup(const char *name, struct op_map *found)
{
	op_auto_close int fd = -1;

	op_error_free(op_cgroup_open(name, &fd));
	if (fd < 0)
		return;
	op_auto_free char *top = op_format("/proc/self/fd/%d", fd);
	op_cgroup_each(&(struct op_cgroup_mount){ top, (char[]){ "/" } }, add_members,
		       &(struct cgroup_search){ top, found });
}

static void search(const struct op_wall_choice *choice, struct op_map *found)
{
	op_auto(op_vector) op_u32_vector tgids = { 0 };

	if (choice->programs.count || choice->tgids.count)
		op_proc_processes(&tgids);
	op_vector_each(tgid, &tgids)
		if (is_named(choice, *tgid))
			op_map_put(found, *tgid, FOR_ITSELF);
	op_vector_each(cgroup, &choice->cgroups)
		search_cgroup(*cgroup, found);
}

static bool is_unwanted(const struct op_wall_thread *thread, const void *processes)
{
	return !op_map_get(processes, thread->tgid);
}

static void adopt_process(struct op_wall_threads *threads, uint32_t tgid, uint64_t time)
{
	op_auto(op_vector) op_u32_vector tids = { 0 };

	op_proc_threads((pid_t)tgid, &tids);
	op_vector_each(tid, &tids)
		if (!op_wall_thread(threads, *tid))
			op_wall_threads_adopt(threads, tgid, *tid, time);
}

static void adopt_again(struct op_wall_threads *threads, uint64_t time)
{
	op_auto(op_vector) op_u32_vector tids = { 0 };

	op_map_each(slot, &threads->by_tid)
		op_vector_push(&tids, slot->key);
	op_vector_each(tid, &tids)
		op_wall_threads_adopt(threads, op_wall_thread(threads, *tid)->tgid, *tid, time);
}

void op_wall_census_take(struct op_wall_census *census, struct op_wall_threads *threads,
			 bool distrust, uint64_t time)
{
	op_auto(op_map) struct op_map followed = { 0 };

	if (census->choice) {
		op_map_cleanup(&census->processes);
		search(census->choice, &census->processes);
		op_wall_threads_end_each(threads, is_unwanted, &census->processes, time);
	}
	if (distrust)
		adopt_again(threads, time);
	op_map_each(slot, &threads->by_tid)
		op_map_put(&followed, op_wall_thread(threads, slot->key)->tgid, 1);
	op_map_each(slot, &census->processes)
		if (!op_map_get(&followed, slot->key))
			adopt_process(threads, slot->key, time);
	op_map_each(slot, &followed)
		if (distrust)
			adopt_process(threads, slot->key, time);
	// The process that was attached to is wanted once: its tgid may pass to another.
	if (!census->choice)
		op_map_cleanup(&census->processes);
}
