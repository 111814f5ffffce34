#include "daemon/source/reader.h"

#include <sched.h>
#include <signal.h>
#include <stdint.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
	READER_STACK_SIZE = 256 << 10,
	READER_NICENESS = -10,
	READER_SLICE = 500000, // nanoseconds
};

// On a crowded CPU, a turn in the run queue can take longer than a ring lasts. From Linux 6.12 a
// short time slice, which anyone may ask for, goes first. A higher priority needs privilege.
void op_reader_ask_for_prompt_wake_ups(void)
{
	// The first version of struct sched_attr, which older C libraries do not declare.
	struct {
		uint32_t size, policy;
		uint64_t flags;
		int32_t niceness;
		uint32_t priority;
		uint64_t slice, deadline, period;
	} request = { .size = sizeof(request),
		      .niceness = getpriority(PRIO_PROCESS, 0),
		      .slice = READER_SLICE };

	if (sched_getscheduler(0) != SCHED_OTHER)
		return;
	syscall(SYS_sched_setattr, 0, &request, 0);
	// On Linux this changes the calling thread alone.
	if (!request.niceness)
		setpriority(PRIO_PROCESS, 0, READER_NICENESS);
}

int op_reader_create(pthread_t *thread, void *(*run)(void *), void *context)
{
	pthread_attr_t attributes;
	sigset_t all;
	sigset_t saved;

	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, READER_STACK_SIZE);
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &saved);
	int code = pthread_create(thread, &attributes, run, context);

	pthread_sigmask(SIG_SETMASK, &saved, NULL);
	pthread_attr_destroy(&attributes);
	return code;
}
