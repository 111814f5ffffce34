#include "daemon/source/duplicates.h"

#include "libop/base/clock.h"
#include "libop/base/vector.h"

// How long a thread is remembered after its exit, whose duplicate is still to come.
#define AFTERLIFE OP_SECOND
// Stands for the tracking event among the indexes of sampled ones.
#define TRACKER UINT32_MAX

struct thread {
	struct op_map winners; // ids, by event and CPU
	uint64_t exit_time; // 0 while it lives
};

static void thread_free(struct thread *thread)
{
	op_map_cleanup(&thread->winners);
	free(thread);
}

static void forget_if_exited(struct op_duplicates *duplicates, uint32_t tid, uint64_t by)
{
	struct thread *thread = op_map_get_pointer(&duplicates->threads, tid);

	if (thread && thread->exit_time && thread->exit_time <= by) {
		thread_free(thread);
		op_map_put(&duplicates->threads, tid, 0);
	}
}

static void sweep(struct op_duplicates *duplicates, uint64_t now)
{
	op_auto(op_vector) op_u32_vector tids = { 0 };

	op_map_each(slot, &duplicates->threads)
		op_vector_push(&tids, slot->key);
	op_vector_each(tid, &tids)
		forget_if_exited(duplicates, *tid, now - AFTERLIFE);
	duplicates->next_sweep = now + AFTERLIFE;
}

static struct thread *find_thread(struct op_duplicates *duplicates, uint32_t tid)
{
	struct thread *thread = op_map_get_pointer(&duplicates->threads, tid);

	if (!thread) {
		thread = op_new(struct thread);
		op_map_put_pointer(&duplicates->threads, tid, thread);
	}
	return thread;
}

bool op_is_duplicate(struct op_duplicates *duplicates, const struct op_perf_record *record)
{
	const struct op_trace *trace = &record->trace;

	if (trace->type == OP_TRACE_THROTTLE || !record->writer_tid)
		return false;
	if (trace->time >= duplicates->next_sweep)
		sweep(duplicates, trace->time);
	// A tid passes to a new thread, and the main thread's passes to one that calls exec.
	if (trace->type == OP_TRACE_FORK || trace->type == OP_TRACE_EXEC)
		forget_if_exited(duplicates, trace->tid, trace->time);

	struct thread *thread = find_thread(duplicates, record->writer_tid);
	uint32_t event = trace->type == OP_TRACE_SAMPLE ? trace->sample.event : TRACKER;
	uint64_t winner = op_map_get(&thread->winners, op_pair(event, trace->cpu));

	if (!winner)
		op_map_put(&thread->winners, op_pair(event, trace->cpu), record->id);
	if (trace->type == OP_TRACE_EXIT)
		thread->exit_time = trace->time;
	return winner && winner != record->id;
}

void op_duplicates_cleanup(struct op_duplicates *duplicates)
{
	op_map_each(slot, &duplicates->threads)
		thread_free(op_map_get_pointer(&duplicates->threads, slot->key));
	op_map_cleanup(&duplicates->threads);
}
