// Follows each thread between running, waiting for a CPU and sleeping, and writes notes on where
// its time went. The caller serialises all calls.
#pragma once

#include "daemon/source/queue.h"
#include "daemon/wall/sleeper.h"

struct op_wall_thread {
	uint32_t tgid;
	uint32_t tid;
	enum { OP_THREAD_ON_CPU, OP_THREAD_WAITING, OP_THREAD_ASLEEP } state;
	uint64_t entered; // when it came into that state
	uint64_t charged; // its time is in `note` or was sent, up to here
	uint64_t switches;
	bool sighted; // this sleep was
	size_t place; // in `unsighted`, from 1; or 0

	struct op_wall_note note; // what is yet to be sent
	uint64_t noted; // the time of the last note
	uint64_t accounted; // and of the last account
	bool has_run; // since then
	uint64_t run_delay; // the kernel's sum of its waits for a CPU, when last read
	uint64_t known_delay; // the waits since then that we saw for ourselves
};

struct op_wall_threads {
	struct op_map by_tid;
	OP_VECTOR(struct op_wall_thread *) unsighted; // asleep, on stacks that are yet to be read
	uint64_t spacing; // the mean time between looks at one of those
	uint32_t event;
	uint32_t register_count;
	struct op_queue notes;
};

static inline struct op_wall_thread *op_wall_thread(const struct op_wall_threads *threads,
						    uint32_t tid)
{
	return op_map_get_pointer(&threads->by_tid, tid);
}

// A thread that was just created.
void op_wall_threads_add_new(struct op_wall_threads *threads, uint32_t tgid, uint32_t tid,
			     uint64_t time);
// Takes a thread's state from /proc: adds it, corrects it, or ends it if it is gone.
void op_wall_threads_adopt(struct op_wall_threads *threads, uint32_t tgid, uint32_t tid,
			   uint64_t time);
void op_wall_threads_switch(struct op_wall_threads *threads, struct op_wall_thread *thread,
			    enum op_trace_switch how, uint64_t time);
// Ends the threads of a process, and starts its main thread afresh.
void op_wall_threads_exec(struct op_wall_threads *threads, uint32_t tgid, uint64_t time);
// Frees the thread.
void op_wall_threads_end(struct op_wall_threads *threads, struct op_wall_thread *thread,
			 uint64_t time);
// Ends each thread for which `ends` is true; all if that is NULL.
void op_wall_threads_end_each(struct op_wall_threads *threads,
			      bool (*ends)(const struct op_wall_thread *, const void *context),
			      const void *context, uint64_t time);

// The thread has slept on this stack since before it was read.
void op_wall_threads_sight(struct op_wall_threads *threads, struct op_wall_thread *thread,
			   const struct op_sleeper *sleeper, uint64_t time);
// Has every sleep sighted again.
void op_wall_threads_forget_sightings(struct op_wall_threads *threads);
// Sends the accounts that are due, or with `all` every one. Gives the time of the next call.
uint64_t op_wall_threads_account(struct op_wall_threads *threads, bool all, uint64_t time);
void op_wall_threads_cleanup(struct op_wall_threads *threads);
