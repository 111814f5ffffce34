#include "agents/opmon/ticks.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <sys/syscall.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

enum { EXIT_POLLS = 1000, EXIT_POLL_NS = 50000 };

// sigaction() refuses this signal, so we speak to the kernel.
struct kernel_action {
	void (*handler)(int number, siginfo_t *info, void *context);
	unsigned long flags;
	void (*restorer)(void);
	uint64_t mask;
};

static struct kernel_action libc_action;
static op_tick_handler *tick_handler;

static uintptr_t interrupted_address(const ucontext_t *context)
{
#if defined(__x86_64__)
	return context->uc_mcontext.gregs[REG_RIP];
#elif defined(__aarch64__)
	return context->uc_mcontext.pc;
#else
#error "libopmon does not know this CPU"
#endif
}

static void on_signal(int number, siginfo_t *info, void *context)
{
	int saved = errno;

	// The kernel looks at CPU timers once a tick, so one signal stands for several periods.
	if (info->si_code == SI_TIMER)
		tick_handler(info->si_value.sival_int, interrupted_address(context),
			     1U + (uint32_t)info->si_overrun);
	else
		libc_action.handler(number, info, context);
	errno = saved;
}

static void *note_id(void *id)
{
	*(pid_t *)id = (pid_t)syscall(SYS_gettid);
	return NULL;
}

// Since 2.34, glibc sets its handler along with the first thread, which would replace ours.
static int make_first_thread(void)
{
	pthread_t thread;
	sigset_t all, before;
	pid_t id = 0;
	int error;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	error = pthread_create(&thread, NULL, note_id, &id);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	if (error)
		return error;
	pthread_join(thread, NULL);
	// A joined thread lingers a moment, and unshare() refuses a process that has two.
	for (int i = 0; i < EXIT_POLLS && !syscall(SYS_tgkill, getpid(), id, 0); i++)
		syscall(SYS_nanosleep, &(struct timespec){ .tv_nsec = EXIT_POLL_NS }, NULL);
	return 0;
}

static bool find_libc_handler(void)
{
	return !syscall(SYS_rt_sigaction, OP_TICK_SIGNAL, NULL, &libc_action, sizeof(uint64_t)) &&
	       (libc_action.flags & SA_SIGINFO);
}

int op_ticks_catch(op_tick_handler *handler)
{
	struct kernel_action action;

	if (!find_libc_handler()) {
		int error = make_first_thread();

		if (error || !find_libc_handler())
			return error ? error : ENOTSUP;
	}
	tick_handler = handler;
	action = libc_action;
	action.handler = on_signal;
	// No handler of the program may jump out of ours. Blocking our own signal would make the
	// kernel hand a pending one to a thread that sleeps.
	action.mask = ~(UINT64_C(1) << (OP_TICK_SIGNAL - 1));
	action.flags |= SA_RESTART | SA_ONSTACK | SA_NODEFER;
	return syscall(SYS_rt_sigaction, OP_TICK_SIGNAL, &action, NULL, sizeof(uint64_t)) ? errno :
											    0;
}

uint64_t op_hold_signals(void)
{
	// A sandbox may answer system calls from a handler of SIGSYS.
	uint64_t most = ~(UINT64_C(1) << (OP_TICK_SIGNAL - 1) | UINT64_C(1) << (SIGSYS - 1));
	uint64_t before = 0;

	syscall(SYS_rt_sigprocmask, SIG_BLOCK, &most, &before, sizeof(most));
	return before;
}

void op_resume_signals(uint64_t mask)
{
	syscall(SYS_rt_sigprocmask, SIG_SETMASK, &mask, NULL, sizeof(mask));
}
