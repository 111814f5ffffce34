#include "agents/optrace/threads.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "agents/optrace/hooks.h"
#include "agents/optrace/stack_bounds.h"

enum { CALIBRATION_ROUNDS = 16, CALIBRATION_CALLS = 256 };

__thread struct recorder *own_recorder;
static __thread enum {
	UNSEEN,
	SEEN,
	NO_MEMORY
} own_state __attribute__((tls_model("initial-exec")));

static struct recorder *_Atomic recorders;
static struct thread *_Atomic rows;
static _Atomic size_t rows_claimed;
static _Atomic uint64_t hook_cost;
static _Atomic uint64_t unrecorded_calls;
static _Atomic pthread_key_t key_plus_one;

static void end_thread(void *value)
{
	struct recorder *recorder = value;

	hooks_close_frames();
	// The program's own destructors may be traced, so stay for their rounds. Sanitizers take
	// the thread apart in the last.
	if (++recorder->exit_rounds < PTHREAD_DESTRUCTOR_ITERATIONS - 1) {
		pthread_setspecific(key_plus_one - 1, recorder);
		return;
	}
	own_recorder = NULL;
	atomic_signal_fence(memory_order_seq_cst);
	prctl(PR_GET_NAME, recorder->thread->last_name);
	PUBLISH(recorder->thread->life, THREAD_ENDED);
	PUBLISH(recorder->taken, false);
}

void threads_prepare(void)
{
	pthread_key_t none = 0;
	pthread_key_t key;

	if (!key_plus_one && !pthread_key_create(&key, end_thread) &&
	    !atomic_compare_exchange_strong(&key_plus_one, &none, key + 1))
		pthread_key_delete(key);
}

static void start_recording(struct recorder *recorder, struct stack_bounds stack)
{
	recorder->stack_low = stack.low;
	recorder->stack_high = stack.high;
	recorder->frames->call.sp = stack.high;
	recorder->exit_rounds = 0;
	SET(recorder->charged_until, ticks_now());
	own_recorder = recorder;
}

// An empty function, as the compiler would instrument it.
static __attribute__((noinline)) void empty_call(void)
{
	__cyg_profile_func_enter(empty_call, __builtin_return_address(0));
	__cyg_profile_func_exit(empty_call, __builtin_return_address(0));
	__asm__ volatile("");
}

static __attribute__((noinline)) void make_empty_calls(void)
{
	__cyg_profile_func_enter(make_empty_calls, __builtin_return_address(0));
	for (int i = 1; i < CALIBRATION_CALLS; i++)
		empty_call();
	__cyg_profile_func_exit(make_empty_calls, __builtin_return_address(0));
	__asm__ volatile("");
}

// The quickest round is the one that nothing disturbed.
static uint64_t measure_hook_cost(void)
{
	struct recorder *scratch = recorder_new();
	uint64_t quickest = UINT64_MAX;

	if (!scratch)
		return 0;
	start_recording(scratch, (struct stack_bounds){ 0, (uintptr_t)__builtin_dwarf_cfa() });
	for (int round = 0; round < CALIBRATION_ROUNDS; round++) {
		uint64_t start = ticks_now();

		make_empty_calls();
		uint64_t elapsed = ticks_now() - start;
		if (elapsed < quickest)
			quickest = elapsed;
	}
	own_recorder = NULL;
	recorder_free(scratch);
	return quickest / CALIBRATION_CALLS / 2;
}

static struct recorder *claim_recorder(void)
{
	struct recorder *recorder;

	for (recorder = recorders; recorder; recorder = recorder->next)
		if (!GET(recorder->taken) &&
		    !__atomic_exchange_n(&recorder->taken, true, __ATOMIC_ACQUIRE))
			return recorder;
	recorder = recorder_new();
	if (!recorder)
		return NULL;
	struct recorder *head = recorders;
	do
		recorder->next = head;
	while (!atomic_compare_exchange_weak(&recorders, &head, recorder));
	return recorder;
}

static struct thread *claim_row(void)
{
	size_t limit = settings_limit(LIMIT_THREADS);

	if (!rows) {
		struct thread *none = NULL;
		struct thread *table = mmap(NULL, limit * sizeof(*table), PROT_READ | PROT_WRITE,
					    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

		if (table == MAP_FAILED)
			return NULL;
		if (!atomic_compare_exchange_strong(&rows, &none, table))
			munmap(table, limit * sizeof(*table));
	}
	size_t index = rows_claimed++;
	return index < limit ? &rows[index] : NULL;
}

static void adopt(void)
{
	settings_load();
	threads_prepare();
	if (!hook_cost)
		hook_cost = measure_hook_cost();
	struct recorder *recorder = claim_recorder();
	own_state = recorder ? SEEN : NO_MEMORY;
	if (!recorder)
		return;
	struct thread *thread = claim_row() ?: &recorder->unlisted;
	thread->tid = gettid();
	thread->recorder = recorder;
	recorder->hook_cost = hook_cost;
	PUBLISH(recorder->thread, thread);
	if (key_plus_one)
		pthread_setspecific(key_plus_one - 1, recorder);
	start_recording(recorder, own_stack_bounds());
	PUBLISH(thread->life, THREAD_LIVE);
}

struct recorder *threads_adopt(void)
{
	if (own_state == UNSEEN) {
		int saved = errno;
		sigset_t all, before;

		sigfillset(&all);
		pthread_sigmask(SIG_SETMASK, &all, &before);
		// A signal handler may have got here first.
		if (own_state == UNSEEN) {
			own_state = SEEN;
			adopt();
		}
		pthread_sigmask(SIG_SETMASK, &before, NULL);
		errno = saved;
	}
	if (own_state == NO_MEMORY)
		unrecorded_calls++;
	return own_recorder;
}

void threads_forked(void)
{
	size_t count;
	struct thread *threads = threads_rows(&count);

	for (size_t i = 0; i < count; i++)
		if (!own_recorder || &threads[i] != own_recorder->thread)
			threads[i].life = THREAD_ABSENT;
	for (struct recorder *recorder = recorders; recorder; recorder = recorder->next) {
		if (recorder == own_recorder) {
			recorder->thread->tid = gettid();
			continue;
		}
		recorder->top = recorder->frames;
		recorder->busy = 0;
		recorder->waiting = NULL;
		recorder->suspensions = 0;
		recorder->deferred_count = 0;
		recorder->taken = false;
	}
}

struct recorder *threads_recorders(void)
{
	return recorders;
}

struct thread *threads_rows(size_t *count)
{
	size_t limit = settings_limit(LIMIT_THREADS);
	size_t claimed = rows_claimed;

	*count = claimed < limit ? claimed : limit;
	return rows;
}

uint64_t threads_hook_cost(void)
{
	return hook_cost;
}

uint64_t threads_unrecorded_calls(void)
{
	return unrecorded_calls;
}
