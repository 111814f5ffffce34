#include "daemon/memory/trace.h"

#include <pthread.h>
#include <signal.h>

#include "daemon/memory/roster.h"
#include "libop/base/chunk_writer.h"
#include "libop/base/clock.h"
#include "libop/base/file.h"
#include "libop/session/layout.h"

#define WRITE_INTERVAL OP_SECOND
#define SYNC_PATIENCE OP_SECOND
#define STOP_PATIENCE (3 * OP_SECOND)

enum { NEWS_LIMIT = 1 << 18 }; // beyond it, stack pointers are dropped

typedef OP_VECTOR(struct op_news) news_list;

struct op_memory_trace {
	pthread_t thread;
	bool running;
	pthread_mutex_t lock;
	pthread_cond_t changed;
	// Under the lock.
	news_list news;
	op_errors notices;
	uint64_t syncs_asked;
	uint64_t syncs_done;
	bool stopping;
	bool finished;
	bool given_up; // the slice has ended without the thread, which must write no more
	bool orphaned; // the thread is to free all this
	// The thread's own.
	struct op_roster roster;
	struct op_chunk_writer chunks;
	int dir; // a copy, since the thread may outlive the slice
};

struct op_memory_trace *op_memory_trace_new(const struct op_memory_trace_options *options, int dir)
{
	struct op_memory_trace *trace = op_new(struct op_memory_trace);
	pthread_condattr_t monotonic;

	pthread_condattr_init(&monotonic);
	pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
	pthread_cond_init(&trace->changed, &monotonic);
	pthread_condattr_destroy(&monotonic);
	pthread_mutex_init(&trace->lock, NULL);
	op_roster_init(&trace->roster, options);
	trace->dir = fcntl(dir, F_DUPFD_CLOEXEC, 0);
	return trace;
}

static void destroy(struct op_memory_trace *trace)
{
	// This frees the news that the thread never took.
	op_roster_learn(&trace->roster, trace->news.items, trace->news.count);
	op_vector_cleanup(&trace->news);
	op_roster_cleanup(&trace->roster);
	op_errors_cleanup(&trace->notices);
	op_chunk_writer_cleanup(&trace->chunks);
	op_descriptor_cleanup(&trace->dir);
	pthread_cond_destroy(&trace->changed);
	pthread_mutex_destroy(&trace->lock);
	free(trace);
}

// False once the time has come.
static bool wait_until(struct op_memory_trace *trace, uint64_t time)
{
	struct timespec deadline = op_to_timespec(time);

	return !pthread_cond_timedwait(&trace->changed, &trace->lock, &deadline);
}

static void write_records(struct op_memory_trace *trace)
{
	op_auto(op_buffer) struct op_buffer records = { 0 };

	pthread_mutex_lock(&trace->lock);
	bool too_late = trace->given_up;
	pthread_mutex_unlock(&trace->lock);
	op_memory_writer_drain(trace->roster.reading.writer, &records);
	if (too_late || !records.size)
		return;
	struct op_error *error = op_chunk_writer_append(&trace->chunks, trace->dir, OP_MEMORY_FILE,
							OP_FILE_MEMORY, &records);
	if (error)
		op_vector_push(&trace->roster.reading.notices,
			       op_error_remedy(error, "the memory trace has a gap"));
}

static void *work(void *argument)
{
	struct op_memory_trace *trace = argument;
	struct op_roster *roster = &trace->roster;
	uint64_t period = roster->options.period;
	uint64_t next_reading = op_now();
	uint64_t next_write = next_reading;

	pthread_mutex_lock(&trace->lock);
	for (bool last = false; !last;) {
		while (!trace->stopping && trace->syncs_asked == trace->syncs_done &&
		       wait_until(trace, OP_MIN(next_reading, next_write)))
			continue;
		op_auto(op_vector) news_list news = trace->news;
		uint64_t asked = trace->syncs_asked;
		last = trace->stopping;
		bool urgent = last || asked != trace->syncs_done;
		trace->news = (news_list){ 0 };
		pthread_mutex_unlock(&trace->lock);

		op_roster_learn(roster, news.items, news.count);
		uint64_t now = op_now();
		if (urgent || now >= next_reading)
			op_roster_read(roster);
		if (now >= next_reading)
			next_reading += ((now - next_reading) / period + 1) * period;
		if (last)
			op_roster_end(roster);
		if (urgent || now >= next_write)
			write_records(trace);
		while (next_write <= now)
			next_write += WRITE_INTERVAL;

		pthread_mutex_lock(&trace->lock);
		op_vector_each(notice, &roster->reading.notices)
			op_vector_push(&trace->notices, *notice);
		roster->reading.notices.count = 0;
		trace->syncs_done = asked;
		trace->finished = last;
		pthread_cond_broadcast(&trace->changed);
	}
	bool orphaned = trace->orphaned;
	pthread_mutex_unlock(&trace->lock);
	if (orphaned)
		destroy(trace);
	return NULL;
}

struct op_error *op_memory_trace_start(struct op_memory_trace *trace)
{
	sigset_t all;
	sigset_t saved;

	if (trace->dir < 0)
		return op_error_new("no file descriptor is left to trace memory (see ulimit -n)");
	// Signals are for the main thread.
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &saved);
	int code = pthread_create(&trace->thread, NULL, work, trace);
	pthread_sigmask(SIG_SETMASK, &saved, NULL);
	if (code)
		return op_error_sys(code, "cannot start a thread to trace memory (see ulimit -u)");
	pthread_setname_np(trace->thread, "op-memory");
	trace->running = true;
	return NULL;
}

void op_memory_trace_tell(struct op_memory_trace *trace, struct op_news news)
{
	pthread_mutex_lock(&trace->lock);
	if (news.type != OP_NEWS_STACK || trace->news.count < NEWS_LIMIT)
		op_vector_push(&trace->news, news);
	pthread_mutex_unlock(&trace->lock);
}

void op_memory_trace_sync(struct op_memory_trace *trace)
{
	uint64_t deadline = op_now() + SYNC_PATIENCE;

	pthread_mutex_lock(&trace->lock);
	trace->syncs_asked++;
	pthread_cond_broadcast(&trace->changed);
	while (trace->syncs_done != trace->syncs_asked && wait_until(trace, deadline))
		continue;
	pthread_mutex_unlock(&trace->lock);
}

void op_memory_trace_stop(struct op_memory_trace *trace)
{
	uint64_t deadline = op_now() + STOP_PATIENCE;

	// Only the calling thread sets `stopping`, so it may read it without the lock.
	if (!trace->running || trace->stopping)
		return;
	pthread_mutex_lock(&trace->lock);
	trace->stopping = true;
	pthread_cond_broadcast(&trace->changed);
	while (!trace->finished && wait_until(trace, deadline))
		continue;
	trace->given_up = !trace->finished;
	if (trace->given_up)
		op_vector_push(&trace->notices,
			       op_error_new("the memory trace ends early, because a reading did "
					    "not return; a process may be holding its address "
					    "space locked"));
	pthread_mutex_unlock(&trace->lock);
}

struct op_error *op_memory_trace_notice(struct op_memory_trace *trace)
{
	pthread_mutex_lock(&trace->lock);
	struct op_error *notice =
		trace->notices.count ? trace->notices.items[--trace->notices.count] : NULL;
	pthread_mutex_unlock(&trace->lock);
	return notice;
}

void op_memory_trace_free(struct op_memory_trace *trace)
{
	if (!trace)
		return;
	op_memory_trace_stop(trace);
	if (!trace->running) {
		destroy(trace);
		return;
	}
	pthread_t thread = trace->thread;
	pthread_mutex_lock(&trace->lock);
	bool orphaned = trace->orphaned = !trace->finished;
	pthread_mutex_unlock(&trace->lock);
	if (orphaned) {
		pthread_detach(thread);
		return;
	}
	pthread_join(thread, NULL);
	destroy(trace);
}
