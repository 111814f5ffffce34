#include "agents/opmon/timers.h"

#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <linux/futex.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <threads.h>
#include <unistd.h>

#include "agents/opmon/monitor.h"
#include "agents/opmon/ticks.h"

enum { PERIOD_NS = 1000000000 / OP_TIMER_RATE, NO_TIMER = -1 };
enum { FREE, HELD, AWAITED };
enum tag { TAG_SAMPLE, TAG_SEARCH };

struct thread_timer {
	pid_t thread;
	int timer;
};

struct thread_start {
	void *(*posix)(void *argument);
	int (*c11)(void *argument);
	void *argument;
};

static _Atomic int lock;
static struct thread_timer timers[OP_TIMER_LIMIT];
static size_t timer_count;
static size_t next_sweep;
static int search_timer = NO_TIMER;
static bool running;
static unsigned missed;
static int last_error;
static op_sample_handler *sample_handler;

// Not a mutex: a sanitizer would intercept that in a new thread which it does not know yet.
static bool try_lock(void)
{
	return atomic_compare_exchange_strong(&lock, &(int){ FREE }, HELD);
}

static void take_lock(void)
{
	int saved = errno;

	if (!try_lock())
		while (atomic_exchange(&lock, AWAITED) != FREE)
			syscall(SYS_futex, &lock, FUTEX_WAIT_PRIVATE, AWAITED, NULL);
	errno = saved;
}

static void release_lock(void)
{
	if (atomic_exchange(&lock, FREE) == AWAITED)
		syscall(SYS_futex, &lock, FUTEX_WAKE_PRIVATE, 1);
}

static pid_t own_id(void)
{
	return (pid_t)syscall(SYS_gettid);
}

// The kernel's MAKE_THREAD_CPUCLOCK(thread, CPUCLOCK_SCHED). libc gives it only for a pthread_t.
static clockid_t clock_of(pid_t thread)
{
	return (clockid_t)(~(unsigned)thread << 3 | 6);
}

// By system calls, since libc's timer_create() may allocate. NO_TIMER with errno set on failure.
static int make_timer(clockid_t clock, struct sigevent *event)
{
	struct itimerspec times = { { .tv_nsec = PERIOD_NS }, { .tv_nsec = PERIOD_NS } };
	int timer;

	event->sigev_signo = OP_TICK_SIGNAL;
	if (syscall(SYS_timer_create, clock, event, &timer))
		return NO_TIMER;
	if (syscall(SYS_timer_settime, timer, 0, &times, NULL)) {
		syscall(SYS_timer_delete, timer);
		return NO_TIMER;
	}
	return timer;
}

static bool has_ended(pid_t thread)
{
	return syscall(SYS_tgkill, getpid(), thread, 0) && errno == ESRCH;
}

static void drop(size_t index)
{
	syscall(SYS_timer_delete, timers[index].timer);
	timers[index] = timers[--timer_count];
}

static size_t index_of(pid_t thread)
{
	size_t index = 0;

	while (index < timer_count && timers[index].thread != thread)
		index++;
	return index;
}

// A thread that we did not see start does not tell us when it ends.
static void sweep(void)
{
	for (size_t i = timer_count; i-- > 0;)
		if (has_ended(timers[i].thread))
			drop(i);
	next_sweep = 2 * timer_count + 16;
}

static int watch(pid_t thread)
{
	struct sigevent event = { .sigev_notify = SIGEV_THREAD_ID,
				  .sigev_value.sival_int = TAG_SAMPLE,
				  ._sigev_un._tid = thread };
	int timer, error;

	if (index_of(thread) < timer_count)
		return 0;
	if (timer_count >= next_sweep)
		sweep();
	errno = EAGAIN;
	timer = timer_count < OP_TIMER_LIMIT ? make_timer(clock_of(thread), &event) : NO_TIMER;
	error = errno;
	if (timer == NO_TIMER)
		return has_ended(thread) ? 0 : error;
	timers[timer_count++] = (struct thread_timer){ thread, timer };
	return 0;
}

static void watch_or_count(pid_t thread)
{
	int error = watch(thread);

	if (error) {
		missed++;
		last_error = error;
	}
}

static void watch_present_threads(void)
{
	DIR *tasks = opendir("/proc/self/task");

	watch_or_count(getpid());
	if (!tasks)
		return;
	for (const struct dirent *entry; (entry = readdir(tasks));) {
		pid_t thread = (pid_t)strtol(entry->d_name, NULL, 10);

		if (thread > 0 && thread != getpid())
			watch_or_count(thread);
	}
	closedir(tasks);
}

static void on_tick(int tag, uintptr_t address, uint32_t periods)
{
	if (tag == TAG_SAMPLE) {
		sample_handler(address, periods);
	} else if (try_lock()) {
		if (running)
			(void)watch(own_id());
		release_lock();
	}
}

static bool sees_new_threads(void)
{
	Dl_info used, own;

	return dladdr(dlsym(RTLD_DEFAULT, "pthread_create"), &used) && dladdr(timers, &own) &&
	       used.dli_fbase == own.dli_fbase;
}

// Before Linux 6.4, a timer of the process wakes the main thread instead.
static bool signals_go_to_running_thread(void)
{
	struct utsname system;
	char *rest;
	long major;

	if (uname(&system))
		return false;
	major = strtol(system.release, &rest, 10);
	return major > 6 || (major == 6 && *rest && strtol(rest + 1, NULL, 10) >= 4);
}

// Loaded after libc, we are not asked to make threads. A timer of the process then finds them.
static bool needs_search;

__attribute__((constructor(101))) static void choose_search(void)
{
	int saved = errno;

	needs_search = !sees_new_threads() && signals_go_to_running_thread();
	errno = saved;
}

static void start_search(void)
{
	struct sigevent event = { .sigev_notify = SIGEV_SIGNAL,
				  .sigev_value.sival_int = TAG_SEARCH };

	search_timer = needs_search ? make_timer(CLOCK_PROCESS_CPUTIME_ID, &event) : NO_TIMER;
}

int op_timers_start(op_sample_handler *handler)
{
	int error = 0;

	if (!sample_handler && (error = op_ticks_catch(on_tick)))
		return error;
	take_lock();
	if (!sample_handler)
		sample_handler = handler;
	if (!running && !(error = watch(own_id()))) {
		running = true;
		watch_present_threads();
		start_search();
	}
	release_lock();
	return error;
}

void op_timers_stop(void)
{
	take_lock();
	running = false;
	while (timer_count)
		drop(0);
	if (search_timer != NO_TIMER)
		syscall(SYS_timer_delete, search_timer);
	search_timer = NO_TIMER;
	release_lock();
}

unsigned op_timers_missed(int *error)
{
	unsigned count;

	take_lock();
	count = missed;
	*error = last_error;
	release_lock();
	return count;
}

void op_timers_before_fork(void)
{
	take_lock();
}

void op_timers_in_parent(void)
{
	release_lock();
}

void op_timers_in_child(void)
{
	timer_count = 0;
	missed = 0;
	if (running) {
		watch_or_count(own_id());
		start_search();
	}
	release_lock();
}

static void set_own_timer(bool wanted)
{
	int saved = errno;
	pid_t thread = own_id();
	uint64_t mask = op_hold_signals();
	size_t index;

	take_lock();
	// At a thread's start, this may be the timer of an earlier thread with the same id.
	if ((index = index_of(thread)) < timer_count)
		drop(index);
	if (wanted && running)
		watch_or_count(thread);
	release_lock();
	op_resume_signals(mask);
	errno = saved;
}

static void end_thread(void *start)
{
	set_own_timer(false);
	free(start);
}

static void *run_thread(void *data)
{
	struct thread_start start = *(struct thread_start *)data;
	void *result;

	set_own_timer(true);
	pthread_cleanup_push(end_thread, data);
	result = start.posix ? start.posix(start.argument) :
			       (void *)(intptr_t)start.c11(start.argument);
	pthread_cleanup_pop(true);
	return result;
}

static int create_thread(pthread_t *thread, const pthread_attr_t *attributes,
			 struct thread_start start)
{
	static _Atomic(typeof(pthread_create) *) next;
	int saved = errno;
	struct thread_start *copy = malloc(sizeof(*copy));
	typeof(pthread_create) *create = next;
	int error = EAGAIN;

	if (!create)
		next = create = dlsym(RTLD_NEXT, "pthread_create");
	errno = saved;
	if (copy && create) {
		*copy = start;
		error = create(thread, attributes, run_thread, copy);
	}
	if (error)
		free(copy);
	return error;
}

OP_EXPORTED int pthread_create(pthread_t *thread, const pthread_attr_t *attr,
			       void *(*routine)(void *), void *arg)
{
	return create_thread(thread, attr,
			     (struct thread_start){ .posix = routine, .argument = arg });
}

// libc's does not go through pthread_create().
OP_EXPORTED int thrd_create(thrd_t *thr, thrd_start_t func, void *arg)
{
	int error = create_thread(thr, NULL, (struct thread_start){ .c11 = func, .argument = arg });

	if (!error)
		return thrd_success;
	return error == ENOMEM ? thrd_nomem : thrd_error;
}
