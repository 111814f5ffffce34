// usage: chains SCENARIO... Runs each in a thread of that name, or after "-" in the main thread.
#include <alloca.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/time.h>
#include <unistd.h>

#include "../timed.h"
#include "chain.h"

enum { NANOSECONDS = 200000000, SHORT = 4, LONG = 20000, DEPTH = 80 };

struct scenario {
	const char *name;
	void (*function)(void);
	int calls; // between looks at the clock
};

static volatile int alloca_size = 200;
static volatile sig_atomic_t handled;
static int zeros;

__attribute__((weak)) void chain_red_zone(void); // in assembly, where it is linked in

// With few rounds, many samples fall in prologues and epilogues.
LINK void chain_leaf(int rounds)
{
	spin(rounds);
}

INLINED void chain_inner(void)
{
	chain_leaf(SHORT);
	spin(SHORT);
}

INLINED void chain_outer(void)
{
	chain_inner();
	spin(SHORT);
}

LINK void chain_inlining(void)
{
	chain_outer();
}

LINK void chain_plt(void)
{
	chain_library(chain_leaf, 1);
}

LINK void chain_vdso(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
}

LINK void chain_alloca(void)
{
	KEEP(alloca(alloca_size));
	chain_leaf(SHORT);
}

// With both, GCC finds the caller through a saved pointer and a DWARF expression.
LINK void chain_realigned(void)
{
	_Alignas(128) char aligned[128];

	KEEP(aligned);
	KEEP(alloca(alloca_size));
	chain_leaf(SHORT);
}

LINK void chain_handler(int number)
{
	chain_leaf(1000 * LONG);
	handled = number;
}

LINK void chain_signal(void)
{
	handled = 0;
	setitimer(ITIMER_VIRTUAL, &(struct itimerval){ .it_value.tv_usec = 2000 }, NULL);
	while (!handled)
		continue;
}

LINK void chain_kernel(void)
{
	static char buffer[1 << 16];

	KEEP(read(zeros, buffer, sizeof(buffer)));
}

// Together, more than the 64 KiB that the kernel can copy.
LINK void chain_descend(int depth)
{
	char padding[1024];

	KEEP(padding);
	if (depth > 1)
		chain_descend(depth - 1);
	else
		chain_leaf(100 * LONG);
	KEEP(padding);
}

LINK void chain_deep(void)
{
	chain_descend(DEPTH);
}

LINK void *chain_run(void *argument)
{
	const struct scenario *scenario = argument;
	sigset_t none;

	sigemptyset(&none);
	pthread_sigmask(SIG_SETMASK, &none, NULL);
	pthread_setname_np(pthread_self(), scenario->name);
	for (uint64_t end = thread_time() + NANOSECONDS; thread_time() < end;)
		for (int i = 0; i < scenario->calls; i++)
			scenario->function();
	return NULL;
}

int main(int argc, char **argv)
{
	static struct scenario scenarios[] = {
		{ "inlining", chain_inlining, LONG },	{ "plt", chain_plt, LONG },
		{ "vdso", chain_vdso, LONG },		{ "alloca", chain_alloca, LONG },
		{ "realigned", chain_realigned, LONG }, { "signal", chain_signal, 1 },
		{ "kernel", chain_kernel, 100 },	{ "deep", chain_deep, 1 },
		{ "red_zone", chain_red_zone, 100 },	{ NULL, NULL, 0 },
	};
	sigset_t timer;
	pthread_t thread;

	zeros = open("/dev/zero", O_RDONLY);
	signal(SIGVTALRM, chain_handler);
	sigemptyset(&timer);
	sigaddset(&timer, SIGVTALRM);
	pthread_sigmask(SIG_BLOCK, &timer, NULL);
	for (int i = 1; i < argc; i++) {
		for (struct scenario *scenario = scenarios; scenario->name; scenario++) {
			if (strcmp(scenario->name, argv[i]) != 0)
				continue;
			if (!strcmp(argv[i - 1], "-"))
				chain_run(scenario);
			else if (pthread_create(&thread, NULL, chain_run, scenario) ||
				 pthread_join(thread, NULL))
				return 1;
		}
	}
	return 0;
}
