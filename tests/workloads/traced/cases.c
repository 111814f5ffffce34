// Cases with known numbers of calls, for liboptrace. The first argument names one.
#include <assert.h>
#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

#include "agents/optrace/optrace.h"

#pragma weak optrace_dump
#pragma weak optrace_flush
#pragma weak optrace_reset
#pragma weak optrace_resume
#pragma weak optrace_suspend

#define TRACED __attribute__((noinline))
#define UNTRACED __attribute__((no_instrument_function))

static char **words;
static sigjmp_buf landing;
static atomic_long handled;

TRACED void leaf(void)
{
	__asm__ volatile("");
}
static inline void inlined(void)
{
	leaf();
}
TRACED void leaves(long count)
{
	while (count--)
		leaf();
}
TRACED int fib(int n)
{
	return n < 2 ? n : fib(n - 1) + fib(n - 2);
}
TRACED int compare(const void *a, const void *b)
{
	handled++;
	return *(int *)a - *(int *)b;
}

TRACED void descend(int depth, void (*bottom)(void))
{
	if (depth > 1)
		descend(depth - 1, bottom);
	else
		bottom();
}

TRACED void recursion(void)
{
	int numbers[] = { 5, 3, 8, 1, 9, 2 };

	assert(fib(15) == 610);
	for (int i = 0; i < 10; i++)
		inlined();
	qsort(numbers, 6, sizeof(int), compare);
	printf("%ld\n", handled);
}

TRACED void *worker(void *unused)
{
	pthread_setname_np(pthread_self(), "worker");
	leaves(5000);
	return unused;
}

TRACED void threads(void)
{
	pthread_t all[64];

	for (int i = 0; i < 64; i++)
		pthread_create(&all[i], NULL, worker, NULL);
	for (int i = 0; i < 64; i++) {
		if (words[2] && i % 16 == 0)
			assert(!optrace_flush() && !optrace_dump());
		pthread_join(all[i], NULL);
	}
}

// Its stack pointer moves between its hooks, and its callee takes arguments on the stack.
TRACED void wide(int a, int b, int c, int d, int e, int f, int g, int h, int i)
{
	leaves(a + b + c + d + e + f + g + h + i);
}

TRACED void grow(int depth)
{
	char *room = alloca(depth * 100 + 1);

	__asm__ volatile("" : : "r"(room) : "memory");
	inlined();
	wide(depth, 0, 0, 0, 0, 0, 0, 0, 0);
	if (depth)
		grow(depth - 1);
}

TRACED void growth(void)
{
	grow(9);
	grow(9);
}

TRACED void jump(void)
{
	siglongjmp(landing, 1);
}

TRACED void roomy(void)
{
	char room[4096];

	__asm__ volatile("" : : "r"(room) : "memory");
}

TRACED void jumps(void)
{
	for (volatile int i = 0; i < 100; i++) {
		if (!sigsetjmp(landing, 0))
			descend(5, jump);
		roomy();
	}
	for (volatile int i = 0; i < 100; i++)
		if (!sigsetjmp(landing, 0))
			jump();
}

UNTRACED static long now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * 1000000000 + time.tv_nsec;
}

UNTRACED static long busy(long duration)
{
	long start = now();

	while (now() - start < duration)
		;
	return now() - start;
}

static long spun, slept;

TRACED void spin(void)
{
	spun += busy(150000000);
}

TRACED void nap(void)
{
	long start = now();

	usleep(100000);
	optrace_suspend();
	busy(50000000);
	optrace_resume();
	slept += now() - start;
}

TRACED void timing(void)
{
	descend(10, spin);
	nap();
	printf("%ld %ld\n", spun, slept);
}

TRACED void handler(int number)
{
	handled += number > 0;
	leaf();
}
TRACED void escape(int number)
{
	handled += number > 0;
	jump();
}

TRACED void signals(void)
{
	long calls = 0;

	signal(SIGALRM, handler);
	setitimer(ITIMER_REAL, &(struct itimerval){ { 0, 200 }, { 0, 200 } }, NULL);
	for (; handled < 200; calls += 1000)
		leaves(1000);
	signal(SIGALRM, SIG_IGN);
	printf("%ld %ld\n", handled, calls);
}

TRACED void escapes(void)
{
	signal(SIGALRM, escape);
	for (volatile int i = 0; i < 50; i++)
		if (!sigsetjmp(landing, 1)) {
			ualarm(200, 0);
			leaves(-1);
		}
	fib(15);
}

static ucontext_t home, away;

TRACED void coroutine(void)
{
	for (;;) {
		leaf();
		swapcontext(&away, &home);
	}
}

TRACED void switches(void)
{
	static char outside[2][65536];
	char inside[2][65536];
	char(*stacks)[65536] = words[2] ? inside : outside;

	getcontext(&away);
	away.uc_stack = (stack_t){ .ss_sp = stacks[0], .ss_size = sizeof(*stacks) };
	makecontext(&away, coroutine, 0);
	sigaltstack(&(stack_t){ .ss_sp = stacks[1], .ss_size = sizeof(*stacks) }, NULL);
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = handler, .sa_flags = SA_ONSTACK },
		  NULL);
	for (int i = 0; i < 10; i++) {
		swapcontext(&home, &away);
		raise(SIGUSR1);
		leaf();
	}
}

TRACED void *forever(void *unused)
{
	for (handled++; pause();)
		;
	return unused;
}

TRACED void quit(void)
{
	exit(7);
}

TRACED void endings(void)
{
	pthread_t thread;

	pthread_create(&thread, NULL, forever, NULL);
	while (!handled)
		usleep(1000);
	usleep(50000);
	descend(20, quit);
}

TRACED void forks(void)
{
	leaves(100);
	for (int i = 0; i < 8; i++)
		if (!fork()) {
			leaves(10);
			_exit(0);
		}
	while (wait(NULL) > 0)
		;
	assert(execl("/", "/", NULL) && errno == EACCES);
	leaves(1);
	execl(words[0], words[0], "many", "1000", NULL);
}

TRACED void many(void)
{
	leaves(atol(words[2]));
}

TRACED void plugins(void)
{
	for (int i = 2; words[i]; i += 2) {
		void *library = dlopen(words[i], RTLD_NOW);
		void (*function)(void) = dlsym(library, words[i + 1]);

		printf("%p\n", function);
		for (int call = 0; call < i; call++)
			function();
		dlclose(library);
	}
}

TRACED void resets(void)
{
	errno = EDOM;
	leaves(1000);
	optrace_reset();
	leaves(100);
	assert(!optrace_dump());
	leaves(10);
	assert(!optrace_flush());
	leaves(1);
	assert(errno == EDOM);
}

UNTRACED int main(int argc, char **argv)
{
	words = argv;
	assert(argc > 1 && !dlerror());
	((void (*)(void))dlsym(RTLD_DEFAULT, argv[1]))();
	return 0;
}
