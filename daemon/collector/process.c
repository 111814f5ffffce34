#include "daemon/collector/process.h"

#include <stdio.h>

#include "libop/base/file.h"
#include "libop/base/text.h"

struct op_process *op_process_new(struct op_process_id id, uint32_t parent, const char *comm)
{
	struct op_process *process = op_new(struct op_process);

	process->id = id;
	process->parent = parent;
	process->log_place.tmp = -1;
	process->running_tid = id.tgid;
	snprintf(process->comm, sizeof(process->comm), "%s", comm);
	return process;
}

static void free_mapped(const struct op_mapped *mapped)
{
	op_image_release(mapped->image);
	free((void *)mapped);
}

void op_process_unmap_all(struct op_process *process)
{
	op_ranges_each(range, &process->mappings)
		free_mapped(op_mapped_of(range));
	op_ranges_cleanup(&process->mappings);
}

static void free_thread(struct op_thread *thread)
{
	if (thread)
		free(thread->name);
	free(thread);
}

void op_process_free(struct op_process *process)
{
	op_process_unmap_all(process);
	op_image_release(process->executable);
	op_map_each(slot, &process->threads)
		free_thread(op_process_thread(process, slot->key));
	op_map_cleanup(&process->threads);
	op_descriptor_cleanup(&process->log_place.tmp);
	free(process->cgroup);
	free(process);
}

static void insert(struct op_process *process, uint64_t start, uint64_t end,
		   const struct op_mapped *mapped)
{
	if (start >= end)
		return;
	op_image_hold(mapped->image);
	op_ranges_insert(
		&process->mappings,
		(struct op_range){ start, end, (uintptr_t)op_memdup(mapped, sizeof(*mapped)) });
}

void op_process_map(struct op_process *process, uint64_t start, uint64_t end,
		    struct op_mapped mapped)
{
	for (struct op_range *found; (found = op_ranges_overlap(&process->mappings, start, end));) {
		struct op_range old = *found;

		op_ranges_remove(&process->mappings, old.start);
		insert(process, old.start, start, op_mapped_of(&old));
		insert(process, end, old.end, op_mapped_of(&old));
		free_mapped(op_mapped_of(&old));
	}
	// The kernel reports no unmapping, so at the limit most of these are long gone.
	if (process->mappings.count >= OP_MAPPING_LIMIT)
		process->stale = true;
	else
		insert(process, start, end, &mapped);
	op_image_release(mapped.image);
}

void op_process_inherit_cgroup(struct op_process *process, const struct op_process *origin)
{
	process->cgroup = origin->cgroup ? op_strdup(origin->cgroup) : NULL;
}

void op_process_inherit(struct op_process *child, const struct op_process *parent)
{
	op_process_inherit_cgroup(child, parent);
	child->executable = op_image_hold(parent->executable);
	child->stale = parent->stale;
	op_ranges_each(range, &parent->mappings)
		insert(child, range->start, range->end, op_mapped_of(range));
}

bool op_process_is_wanted(const struct op_process *process, const op_strings *programs)
{
	if (!programs)
		return true;
	op_vector_each(path, programs)
		if (process->executable && op_equal(*path, process->executable->info.path))
			return true;
	return false;
}

struct op_image_user op_process_as_user(const struct op_process *process, uint64_t start,
					uint64_t size, uint64_t offset)
{
	return (struct op_image_user){
		process->id.tgid, process->running_tid, process->parent, start, size, offset
	};
}

void op_process_load_image(const struct op_process *process, struct op_images *images,
			   const struct op_range *mapping)
{
	struct op_mapped *mapped = (struct op_mapped *)op_mapped_of(mapping);
	struct op_image_user user =
		op_process_as_user(process, mapping->start, mapping->end - mapping->start,
				   mapping->start - mapped->bias);

	if (!mapped->confirmed)
		mapped->confirmed = op_images_confirm(images, &mapped->image, &user);
	op_images_load(images, mapped->image, &user);
}

static void learn_inner_tid(struct op_thread *thread)
{
	struct op_task_status status;

	if (op_proc_status((pid_t)thread->tid, &status))
		thread->inner_tid = status.inner_tid;
}

void op_process_learn_inner_tids(struct op_process *process)
{
	process->nested = true;
	op_map_each(slot, &process->threads)
		learn_inner_tid(op_process_thread(process, slot->key));
}

struct op_thread *op_process_inner_thread(const struct op_process *process, uint32_t inner_tid)
{
	struct op_thread *newest = NULL;

	if (!process->nested)
		return op_process_thread(process, inner_tid);
	op_map_each(slot, &process->threads) {
		struct op_thread *thread = op_process_thread(process, slot->key);

		if (thread->inner_tid == inner_tid && (!newest || thread->start > newest->start))
			newest = thread;
	}
	return newest;
}

struct op_thread *op_process_add_thread(struct op_process *process, uint32_t tid, uint64_t start,
					const char *comm)
{
	struct op_thread *thread = op_new(struct op_thread);
	struct op_thread *old = op_process_thread(process, tid);

	*thread = (struct op_thread){ .tid = tid, .start = start };
	snprintf(thread->comm, sizeof(thread->comm), "%s", comm);
	// It may be gone by the time that its name is read.
	if (process->nested)
		learn_inner_tid(thread);
	process->running_threads += !old || old->ended;
	if (process->running_threads == 1)
		process->running_tid = tid;
	free_thread(old);
	op_map_put_pointer(&process->threads, tid, thread);
	process->had_threads |= process->threads.count > 1;
	return thread;
}

void op_process_end_thread(struct op_process *process, uint32_t tid, uint64_t time)
{
	struct op_thread *thread = op_process_thread(process, tid);

	if (!thread || thread->ended)
		return;
	thread->ended = time;
	process->running_threads--;
	if (tid != process->running_tid)
		return;
	op_map_each(slot, &process->threads)
		if (!op_process_thread(process, slot->key)->ended)
			process->running_tid = slot->key;
}

void op_process_follow_thread(struct op_process *process, uint32_t tid)
{
	const struct op_thread *thread = op_process_thread(process, tid);

	if (!tid || (thread && thread->ended))
		return;
	if (!thread)
		op_process_add_thread(process, tid, 0, "");
	process->running_tid = tid;
}

void op_process_forget_threads(struct op_process *process, uint64_t time)
{
	op_auto(op_vector) op_u32_vector gone = { 0 };

	if (process->threads.count == process->running_threads)
		return;
	op_map_each(slot, &process->threads) {
		uint64_t ended = op_process_thread(process, slot->key)->ended;

		if (ended && ended < time)
			op_vector_push(&gone, slot->key);
	}
	op_vector_each(tid, &gone) {
		free_thread(op_process_thread(process, *tid));
		op_map_put(&process->threads, *tid, 0);
	}
}

struct op_thread_info op_process_describe_thread(const struct op_process *process,
						 struct op_thread *thread)
{
	struct op_task_stat stat;

	if (!thread->comm[0])
		memcpy(thread->comm,
		       op_proc_stat((pid_t)thread->tid, &stat) ? stat.comm : process->comm,
		       OP_COMM_SIZE);
	return (struct op_thread_info){ thread->tid, thread->start,
					thread->name ? thread->name : thread->comm };
}
