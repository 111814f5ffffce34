// What the collector knows of one process: its threads and its executable mappings.
#pragma once

#include "daemon/collector/images.h"
#include "libop/base/ranges.h"
#include "libop/proc/task.h"

enum { OP_MAPPING_LIMIT = 65536 }; // of one process; the kernel's own default is a little lower

struct op_thread {
	uint32_t tid;
	uint32_t inner_tid; // in its own PID namespace, if `nested`; 0 if unknown
	uint64_t start;
	uint64_t ended; // when, or 0. The kernel still samples a thread briefly after its exit.
	char comm[OP_COMM_SIZE]; // "" until it is needed
	char *name; // in full, if its runtime has told us
};

// The value of a range in `mappings`.
struct op_mapped {
	struct op_image *image;
	uint64_t bias; // an address less this is the frame's offset
	bool confirmed; // see op_images_confirm()
};

// Where a process keeps JIT logs of fixed names, as last seen. They may be written as it exits.
struct op_log_place {
	uint32_t inner_tgid; // 0 if it was never seen
	uid_t user;
	int tmp; // its /tmp if that is not ours, or -1. A container's would vanish with it.
};

struct op_process {
	struct op_process_id id;
	uint32_t parent;
	char comm[OP_COMM_SIZE];
	struct op_image *executable; // or NULL
	struct op_ranges mappings;
	struct op_map threads;
	uint32_t running_threads;
	uint32_t running_tid; // one of them; /proc has little to say of a main thread that exited
	uint64_t ended; // when its last thread exited, or 0
	uint64_t scanned; // when its mappings were last read from /proc
	uint64_t generates_since; // when it first had executable anonymous memory, or 0
	uint64_t barred_until; // its JIT logs are ignored till then, since they met a limit
	uint64_t next_look; // for JIT logs at fixed places
	struct op_log_place log_place;
	char *cgroup; // or NULL
	uint64_t cgroup_id; // of its last sample
	uint64_t cgroup_due; // when to look at it again
	struct op_sampling sampling; // what its agent has said that it samples
	bool had_threads; // more than one
	bool nested; // it is known to number its threads otherwise than we do
	bool stale; // records about it may have been lost
	// The frame that calls a thread's function, and the root below it; see stack.c.
	struct op_frame thread_base[2];

	// The other modules' state, each NULL until it is needed.
	struct op_output *output;
	struct op_jit *jit;
	struct op_jvm *jvm;
	struct op_sites *sites;
	struct op_backlog *backlog;
	struct op_map wall_books; // by tid
};

struct op_process *op_process_new(struct op_process_id id, uint32_t parent, const char *comm);
// The other modules' state must have been freed.
void op_process_free(struct op_process *process);

// Takes the reference to `image`, and cuts away whatever the range overlaps.
void op_process_map(struct op_process *process, uint64_t start, uint64_t end,
		    struct op_mapped mapped);
void op_process_unmap_all(struct op_process *process);
// A process starts in the cgroup of its parent, or of what it was before an exec.
void op_process_inherit_cgroup(struct op_process *process, const struct op_process *origin);
void op_process_inherit(struct op_process *child, const struct op_process *parent);

static inline const struct op_mapped *op_mapped_of(const struct op_range *range)
{
	return (const struct op_mapped *)(uintptr_t)range->value;
}

// Whether it runs one of these paths. NULL wants every process.
bool op_process_is_wanted(const struct op_process *process, const op_strings *programs);

struct op_image_user op_process_as_user(const struct op_process *process, uint64_t start,
					uint64_t size, uint64_t offset);

// Opens the image behind one of the mappings, if it can be. The mapping may get another image.
void op_process_load_image(const struct op_process *process, struct op_images *images,
			   const struct op_range *mapping);

static inline struct op_thread *op_process_thread(const struct op_process *process, uint32_t tid)
{
	return op_map_get_pointer(&process->threads, tid);
}

// For a process in another PID namespace: from now on, notes the ids that its threads have there.
void op_process_learn_inner_tids(struct op_process *process);
// The newest thread that the process itself knows by that id, or NULL.
struct op_thread *op_process_inner_thread(const struct op_process *process, uint32_t inner_tid);
struct op_thread *op_process_add_thread(struct op_process *process, uint32_t tid, uint64_t start,
					const char *comm);
void op_process_end_thread(struct op_process *process, uint32_t tid, uint64_t time);
// After lost records, the threads that we know may all be gone. A sampled one is not.
void op_process_follow_thread(struct op_process *process, uint32_t tid);
// Frees the threads that ended before `time`.
void op_process_forget_threads(struct op_process *process, uint64_t time);
// The thread as a sample file names it. The result lasts until the thread next changes.
struct op_thread_info op_process_describe_thread(const struct op_process *process,
						 struct op_thread *thread);
