#include "daemon/wall/threads.h"

#include <math.h>

#include "libop/base/clock.h"
#include "libop/proc/task.h"

#define ACCOUNT_INTERVAL (100 * OP_MILLISECOND)
#define IDLE_ACCOUNT_INTERVAL (900 * OP_MILLISECOND)
// An account of a thread that ran reads a file, so many such threads get them less often.
#define INTERVAL_PER_BUSY_THREAD OP_MILLISECOND
// The collector has its own record of a fork or exec, whose time differs a little from ours.
#define RECORD_SKEW (100 * OP_MICROSECOND)

enum { SIGHTINGS_LIMIT = 32 << 20, ACCOUNTS_LIMIT = 64 << 20 }; // bytes in the queue

// If there is no room, the note's contents wait for the next one.
static bool send_note(struct op_wall_threads *threads, struct op_wall_thread *thread,
		      enum op_wall_note_kind kind, struct op_trace_sample sample, uint64_t time)
{
	thread->note.kind = kind;
	thread->noted = OP_MAX(thread->noted, time);
	sample.event = threads->event;
	sample.wall = &thread->note;
	// Otherwise the collector would search the process for the code at address 0.
	sample.in_kernel |= !sample.ip;
	struct op_perf_record record = { .trace = { OP_TRACE_SAMPLE, thread->noted, thread->tgid,
						    thread->tid, .sample = sample } };

	if (!op_queue_push(&threads->notes, &record, threads->register_count,
			   kind == OP_WALL_SIGHTING ? SIGHTINGS_LIMIT : ACCOUNTS_LIMIT))
		return false;
	thread->note.sleep = (struct op_wall_sleep){ 0 };
	return true;
}

static void set_unsighted(struct op_wall_threads *threads, struct op_wall_thread *thread, bool is)
{
	if (is && !thread->place) {
		thread->place = op_vector_push(&threads->unsighted, thread) + 1;
	} else if (!is && thread->place) {
		struct op_wall_thread *last = threads->unsighted.items[--threads->unsighted.count];

		threads->unsighted.items[thread->place - 1] = last;
		last->place = thread->place;
		thread->place = 0;
	}
}

static void charge(struct op_wall_thread *thread, uint64_t time)
{
	struct op_wall_note *note = &thread->note;
	uint64_t passed = time - OP_MIN(time, thread->charged);

	thread->charged += passed;
	if (thread->state == OP_THREAD_ON_CPU) {
		note->account.running += passed;
	} else if (thread->state == OP_THREAD_WAITING) {
		note->account.preempted += passed;
	} else if (thread->sighted) {
		note->sleep.time += passed;
		note->sleep.until = thread->charged;
	} else {
		note->account.unseen += passed;
	}
}

// Looks come at random, so a sleep escapes them with the probability exp(-length / spacing).
static uint64_t claim_of(uint64_t length, uint64_t spacing)
{
	return length ? (uint64_t)((double)length / expm1((double)length / (double)spacing)) : 0;
}

static void enter(struct op_wall_threads *threads, struct op_wall_thread *thread, int state,
		  uint64_t time)
{
	charge(thread, time);
	uint64_t length = thread->charged - thread->entered;

	if (thread->sighted) {
		thread->note.sleep.claim = claim_of(length, threads->spacing);
		thread->note.sleep.ended = true;
	}
	if (thread->state == OP_THREAD_WAITING)
		thread->known_delay += length;
	thread->state = state;
	thread->entered = thread->charged;
	thread->sighted = false;
	thread->has_run = true;
	thread->switches++;
	set_unsighted(threads, thread, state == OP_THREAD_ASLEEP);
}

// The kernel writes no record when a thread is woken, but does add up its waits for a CPU.
static uint64_t read_wake_delay(struct op_wall_thread *thread)
{
	uint64_t expected = thread->run_delay + thread->known_delay;

	if (!op_proc_run_delay((pid_t)thread->tid, &thread->run_delay))
		return 0;
	thread->known_delay = 0;
	return thread->run_delay - OP_MIN(thread->run_delay, expected);
}

static void send_account(struct op_wall_threads *threads, struct op_wall_thread *thread,
			 enum op_wall_note_kind kind, uint64_t time)
{
	struct op_wall_account *account = &thread->note.account;

	if (thread->has_run)
		account->wake_delay += read_wake_delay(thread);
	account->spacing = threads->spacing;
	thread->accounted = time;
	thread->has_run = false;
	if (send_note(threads, thread, kind, (struct op_trace_sample){ 0 }, time))
		*account = (struct op_wall_account){ 0 };
}

static struct op_wall_thread *add(struct op_wall_threads *threads, uint32_t tgid, uint32_t tid,
				  uint64_t time)
{
	struct op_wall_thread *thread = op_new(struct op_wall_thread);

	*thread = (struct op_wall_thread){ tgid, tid, OP_THREAD_WAITING, .entered = time,
					   .charged = time };
	op_map_put_pointer(&threads->by_tid, tid, thread);
	send_account(threads, thread, OP_WALL_ACCOUNT, time + RECORD_SKEW);
	return thread;
}

void op_wall_threads_add_new(struct op_wall_threads *threads, uint32_t tgid, uint32_t tid,
			     uint64_t time)
{
	struct op_wall_thread *known = op_wall_thread(threads, tid);

	if (known && known->tgid == tgid)
		return;
	if (known)
		op_wall_threads_end(threads, known, time);
	add(threads, tgid, tid, time);
}

void op_wall_threads_adopt(struct op_wall_threads *threads, uint32_t tgid, uint32_t tid,
			   uint64_t time)
{
	struct op_wall_thread *thread = op_wall_thread(threads, tid);
	struct op_task_stat stat;

	if (!op_proc_stat((pid_t)tid, &stat) || op_task_is_dead(&stat)) {
		if (thread)
			op_wall_threads_end(threads, thread, time);
		return;
	}
	if (!thread) {
		thread = add(threads, tgid, tid, time);
		read_wake_delay(thread);
	}
	enter(threads, thread, stat.state == 'R' ? OP_THREAD_ON_CPU : OP_THREAD_ASLEEP, time);
}

void op_wall_threads_switch(struct op_wall_threads *threads, struct op_wall_thread *thread,
			    enum op_trace_switch how, uint64_t time)
{
	// A state that came from /proc is a guess, which the next record corrects.
	if (how != OP_SWITCH_IN && !thread->sighted)
		thread->state = OP_THREAD_ON_CPU;
	else if (thread->state == OP_THREAD_ON_CPU)
		thread->state = OP_THREAD_WAITING;
	enter(threads, thread,
	      how == OP_SWITCH_IN	 ? OP_THREAD_ON_CPU :
	      how == OP_SWITCH_PREEMPTED ? OP_THREAD_WAITING :
					   OP_THREAD_ASLEEP,
	      time);
}

void op_wall_threads_end(struct op_wall_threads *threads, struct op_wall_thread *thread,
			 uint64_t time)
{
	charge(thread, time);
	send_account(threads, thread, OP_WALL_LAST_ACCOUNT, time);
	set_unsighted(threads, thread, false);
	op_map_put(&threads->by_tid, thread->tid, 0);
	free(thread);
}

void op_wall_threads_end_each(struct op_wall_threads *threads,
			      bool (*ends)(const struct op_wall_thread *, const void *context),
			      const void *context, uint64_t time)
{
	op_auto(op_vector) op_u32_vector tids = { 0 };

	op_map_each(slot, &threads->by_tid)
		if (!ends || ends(op_wall_thread(threads, slot->key), context))
			op_vector_push(&tids, slot->key);
	op_vector_each(tid, &tids)
		op_wall_threads_end(threads, op_wall_thread(threads, *tid), time);
}

static bool is_of_process(const struct op_wall_thread *thread, const void *tgid)
{
	return thread->tgid == *(const uint32_t *)tgid;
}

void op_wall_threads_exec(struct op_wall_threads *threads, uint32_t tgid, uint64_t time)
{
	op_wall_threads_end_each(threads, is_of_process, &tgid, time - RECORD_SKEW);
	struct op_wall_thread *thread = add(threads, tgid, tgid, time);

	read_wake_delay(thread);
	thread->state = OP_THREAD_ON_CPU;
	thread->entered = thread->charged = time - RECORD_SKEW;
}

void op_wall_threads_sight(struct op_wall_threads *threads, struct op_wall_thread *thread,
			   const struct op_sleeper *sleeper, uint64_t time)
{
	thread->note.uninterruptible = sleeper->uninterruptible;
	thread->sighted = send_note(threads, thread, OP_WALL_SIGHTING, sleeper->sample, time);
	set_unsighted(threads, thread, !thread->sighted);
}

void op_wall_threads_forget_sightings(struct op_wall_threads *threads)
{
	op_map_each(slot, &threads->by_tid) {
		struct op_wall_thread *thread = op_wall_thread(threads, slot->key);

		if (!thread->sighted)
			continue;
		thread->sighted = false;
		set_unsighted(threads, thread, true);
	}
}

uint64_t op_wall_threads_account(struct op_wall_threads *threads, bool all, uint64_t time)
{
	uint64_t interval = 0;

	op_map_each(slot, &threads->by_tid) {
		struct op_wall_thread *thread = op_wall_thread(threads, slot->key);
		bool busy = thread->has_run || thread->state != OP_THREAD_ASLEEP;

		if (!all && !busy && time < thread->accounted + IDLE_ACCOUNT_INTERVAL)
			continue;
		interval += busy * INTERVAL_PER_BUSY_THREAD;
		// Once such a sleep is sighted, all of it goes to its stack.
		if (all || !thread->place)
			charge(thread, time);
		send_account(threads, thread, OP_WALL_ACCOUNT, time);
	}
	return time + OP_MAX(OP_MIN(interval, IDLE_ACCOUNT_INTERVAL), ACCOUNT_INTERVAL);
}

void op_wall_threads_cleanup(struct op_wall_threads *threads)
{
	op_map_each(slot, &threads->by_tid)
		free(op_wall_thread(threads, slot->key));
	op_map_cleanup(&threads->by_tid);
	op_vector_cleanup(&threads->unsighted);
	op_queue_cleanup(&threads->notes);
}
