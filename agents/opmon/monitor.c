// What is being sampled, from start-up through calls of smonitor() to the exit.
#include "agents/opmon/monitor.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#include "agents/opmon/histogram.h"
#include "agents/opmon/output.h"
#include "agents/opmon/tally.h"
#include "agents/opmon/ticks.h"
#include "agents/opmon/timers.h"

// Keeps the program from noticing what we do in its thread.
struct visit {
	int error; // errno on return
	int cancel_state;
	sigset_t mask;
	sigset_t pending;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct op_own_modules modules;
static struct op_own_process process;
static struct op_gmon_naming naming;
static _Atomic pid_t own_pid;
static bool has_exited;
static uint64_t mask_before_fork;

// At most one of these two exists. They change only while `counting` is off.
static struct op_tally *tally;
static struct op_histogram *histogram;
static _Atomic bool counting;
static _Atomic unsigned handlers_running;
static struct op_hits snapshot; // of the histogram, once it has stopped

// A failed write raises these.
static const int write_signals[] = { SIGPIPE, SIGXFSZ };

static struct visit enter(void)
{
	struct visit visit = { .error = errno };
	sigset_t all;

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &visit.cancel_state);
	sigfillset(&all);
	// A sandbox may answer system calls from a handler.
	sigdelset(&all, SIGSYS);
	pthread_sigmask(SIG_BLOCK, &all, &visit.mask);
	sigpending(&visit.pending);
	pthread_mutex_lock(&lock);
	return visit;
}

static void leave(const struct visit *visit)
{
	pthread_mutex_unlock(&lock);
	for (size_t i = 0; i < sizeof(write_signals) / sizeof(*write_signals); i++) {
		sigset_t one;

		sigemptyset(&one);
		sigaddset(&one, write_signals[i]);
		if (!sigismember(&visit->pending, write_signals[i]))
			sigtimedwait(&one, NULL, &(struct timespec){ 0 });
	}
	pthread_sigmask(SIG_SETMASK, &visit->mask, NULL);
	pthread_setcancelstate(visit->cancel_state, NULL);
	errno = visit->error;
}

static void on_sample(uintptr_t address, uint32_t periods)
{
	handlers_running++;
	if (counting) {
		if (histogram)
			op_histogram_add(histogram, address, periods);
		else
			op_tally_add(tally, address, periods);
	}
	handlers_running--;
}

// Afterwards no thread touches the caller's buffer.
static void stop_counting(void)
{
	counting = false;
	while (handlers_running)
		nanosleep(&(struct timespec){ .tv_nsec = 20000 }, NULL);
}

static int start_timers(void)
{
	int error = op_timers_start(on_sample);

	if (error)
		op_monitor_say("cannot start a CPU-time timer: %s; check ulimit -i and ulimit -u",
			       strerror(error));
	return error;
}

static int stop(void)
{
	bool was_counting = counting;

	op_timers_stop();
	stop_counting();
	if (!was_counting || !histogram || op_histogram_read(histogram, &snapshot))
		return 0;
	op_monitor_say("there is no memory for a whole snapshot of the buffer");
	return ENOMEM;
}

static int start(const struct op_histogram_request *request)
{
	const char *problem;
	struct op_histogram *next;
	int error;

	op_own_modules_refresh(&modules);
	if (!(next = op_histogram_new(request, &modules, &problem))) {
		error = errno;
		op_monitor_say("%s", problem);
		return error;
	}
	if ((error = start_timers())) {
		op_histogram_free(next);
		return error;
	}
	stop_counting();
	op_tally_free(tally);
	tally = NULL;
	op_histogram_free(histogram);
	histogram = next;
	free(snapshot.items);
	snapshot = (struct op_hits){ 0 };
	counting = true;
	return 0;
}

OP_EXPORTED void smonitor(struct text_region *regions, int nregions, void *buffer, size_t bufsize,
			  int nfunc, unsigned flags)
{
	struct op_histogram_request request = { regions, nregions, buffer, bufsize, flags };
	struct visit visit = enter();
	int error = 0;

	(void)nfunc;
	if (!regions && !nregions && !buffer && !bufsize && !flags)
		error = stop();
	else if (!has_exited)
		error = start(&request);
	if (error)
		visit.error = error;
	leave(&visit);
}

static void write_hits(struct op_hits *hits)
{
	int error;
	unsigned missed = op_timers_missed(&error);

	if (process.under_operf)
		op_monitor_write_slice(hits, &process, &modules);
	else
		op_monitor_write_gmon(hits, naming);
	if (hits->saturated)
		op_monitor_say("%zu buckets are full, so their time is too low; use PROF_UINT or a "
			       "larger, cleared buffer",
			       hits->saturated);
	if (missed)
		op_monitor_say("%u threads were not sampled: %s; raise ulimit -i", missed,
			       strerror(error));
}

static void write_tally(void)
{
	struct op_hits hits;

	op_own_modules_refresh(&modules);
	if (!op_tally_take(tally, &hits))
		op_monitor_say("there is no memory to write all of the samples");
	write_hits(&hits);
	free(hits.items);
}

void op_monitor_follow_modules(void)
{
	struct visit visit = enter();

	if (tally) {
		op_own_modules_refresh(&modules);
		op_tally_settle(tally);
	}
	leave(&visit);
}

// Such a stack may be too small for writing.
static bool is_on_signal_stack(void)
{
	stack_t stack;

	return !sigaltstack(NULL, &stack) && stack.ss_flags & SS_ONSTACK;
}

// That signal is never held back, so its handler may have interrupted us inside a lock.
static bool may_be_in_sandbox_handler(void)
{
	struct sigaction action;
	sigset_t mask;

	return !pthread_sigmask(SIG_BLOCK, NULL, &mask) && sigismember(&mask, SIGSYS) &&
	       !sigaction(SIGSYS, NULL, &action) && action.sa_handler != SIG_DFL;
}

void op_monitor_leaving(void)
{
	struct visit visit;

	// The child of a vfork() shares our memory.
	if (own_pid != getpid() || !process.under_operf || is_on_signal_stack() ||
	    may_be_in_sandbox_handler())
		return;
	visit = enter();
	if (tally && !has_exited)
		write_tally();
	leave(&visit);
}

void op_monitor_note_pg(void)
{
	naming.plain_name_taken = true;
}

static void before_fork(void)
{
	uint64_t mask = op_hold_signals();

	pthread_mutex_lock(&lock);
	mask_before_fork = mask;
	op_timers_before_fork();
}

static void after_fork(void)
{
	uint64_t mask = mask_before_fork;

	pthread_mutex_unlock(&lock);
	op_resume_signals(mask);
}

static void in_parent(void)
{
	op_timers_in_parent();
	after_fork();
}

static void in_child(void)
{
	int saved = errno;

	own_pid = getpid();
	handlers_running = 0;
	naming.with_pid = true;
	op_own_process_forked(&process);
	if (tally)
		op_tally_clear(tally);
	// The parent writes that.
	snapshot.count = snapshot.saturated = 0;
	op_timers_in_child();
	after_fork();
	errno = saved;
}

static void start_automatically(void)
{
	const char *selection = secure_getenv("OP_PROFILE");

	if (!selection)
		selection = secure_getenv("LD_PROFILE");
	if (selection && !*selection)
		return;
	op_own_modules_refresh(&modules);
	if (!(tally = op_tally_new(&modules, selection ? selection : "ALL"))) {
		op_monitor_say("there is no memory for samples");
	} else if (start_timers()) {
		op_tally_free(tally);
		tally = NULL;
	}
	counting = tally;
}

__attribute__((constructor)) static void at_start(void)
{
	struct visit visit = enter();

	op_own_process_init(&process);
	own_pid = getpid();
	pthread_atfork(before_fork, in_parent, in_child);
	// Another library's constructor may have called smonitor() already.
	if (!histogram)
		start_automatically();
	leave(&visit);
}

__attribute__((destructor)) static void at_end(void)
{
	struct visit visit;

	// A child that fork() did not make has a copy of our state, and perhaps of a held lock.
	if (own_pid != getpid())
		return;
	visit = enter();
	stop();
	has_exited = true;
	if (tally)
		write_tally();
	else if (snapshot.count)
		write_hits(&snapshot);
	leave(&visit);
}
