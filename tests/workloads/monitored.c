// A user of smonitor(). Its arguments are steps, which it takes in order.
#include <dlfcn.h>
#include <errno.h>
#include <mon.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/profil.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <threads.h>
#include <unistd.h>

#include "timed.h"

#define CHECK(condition) ((condition) ? (void)0 : (puts("failed: " #condition), exit(99)))

enum { SIZE = 1 << 16, MILLISECONDS = 100, THREADS = 64 };

extern char __executable_start[], etext[];
static struct text_region regions[2];
static int region_count = 1;
static unsigned flags = PROF_USHORT;
static void *buffer;
static size_t size = SIZE;
static void *module;
static void (*module_work)(long);
static pthread_t waiter;
static pthread_barrier_t barrier;
static volatile sig_atomic_t caught[NSIG];
static typeof(smonitor) *monitor;

TIMED(first)
TIMED(second)
TIMED(early_thread)
TIMED(late_thread)
TIMED(c11_thread)

static void *run_early(void *unused)
{
	pthread_barrier_wait(&barrier);
	early_thread(MILLISECONDS);
	return unused;
}

static void *run_late(void *milliseconds)
{
	late_thread((long)milliseconds);
	pthread_exit(milliseconds);
}

static int run_c11(void *unused)
{
	(void)unused;
	c11_thread(MILLISECONDS);
	return -7;
}

static void run_threads(int count, long milliseconds)
{
	pthread_t threads[THREADS];
	void *result;

	for (int i = 0; i < count; i++)
		CHECK(!pthread_create(&threads[i], NULL, run_late, (void *)milliseconds));
	for (int i = 0; i < count; i++)
		CHECK(!pthread_join(threads[i], &result) && result == (void *)milliseconds);
}

static void *spin_until_cancelled(void *type)
{
	pthread_setcanceltype((int)(long)type, NULL);
	for (;;)
		pthread_testcancel();
	return NULL;
}

// Both use glibc's reserved signals, here on threads that are being sampled.
static void change_ids_and_cancel(void)
{
	long types[] = { PTHREAD_CANCEL_DEFERRED, PTHREAD_CANCEL_ASYNCHRONOUS };
	pthread_t threads[2];
	void *result;

	for (int i = 0; i < 2; i++)
		CHECK(!pthread_create(&threads[i], NULL, spin_until_cancelled, (void *)types[i]));
	for (int i = 0; i < 20; i++) {
		CHECK(!setgid(getgid()) && !setuid(getuid()));
		usleep(2000);
	}
	for (int i = 0; i < 2; i++)
		CHECK(!pthread_cancel(threads[i]) && !pthread_join(threads[i], &result) &&
		      result == PTHREAD_CANCELED);
}

// Nearly all of the CPU time goes to the named function, so that is where the signal comes.
static void exit_from_handler(const char *function)
{
	signal(SIGPROF, exit);
	setitimer(ITIMER_PROF, &(struct itimerval){ .it_value.tv_usec = 20000 }, NULL);
	while (!strcmp(function, "malloc")) {
		void *volatile memory = malloc(SIZE);

		free(memory);
	}
	while (fork())
		wait(NULL);
	_exit(0);
}

static void on_signal(int number)
{
	caught[number]++;
}

static void catch_all(void)
{
	for (int number = 1; number < NSIG; number++)
		signal(number, on_signal);
}

static void expect_own_signals(void)
{
	for (int number = 1; number < NSIG; number++) {
		struct sigaction action;

		if (number == SIGKILL || number == SIGSTOP || sigaction(number, NULL, &action))
			continue;
		CHECK(action.sa_handler == on_signal && !caught[number]);
		CHECK(!raise(number) && caught[number] == 1);
	}
}

static void *sleep_often(void *unused)
{
	for (int i = 0; i < 1500; i++) {
		for (uint64_t start = thread_time(); thread_time() - start < 40000;)
			continue;
		CHECK(!ppoll(NULL, 0, &(struct timespec){ .tv_nsec = 20000 }, NULL));
	}
	return unused;
}

static void refuse(struct text_region *given, int count, void *memory, size_t bytes, unsigned bits)
{
	errno = 0;
	monitor(given, count, memory, bytes, 0, bits);
	CHECK(errno == EINVAL);
}

static void call_badly(void)
{
	struct text_region reversed = { regions->text_end, regions->text_start, NULL };
	struct text_region overlapping[] = {
		*regions, { regions->text_end - 1, regions->text_end + 64, NULL }
	};

	refuse(regions, 1, NULL, SIZE, PROF_USHORT);
	refuse(regions, 1, buffer, 3, PROF_UINT);
	refuse(&reversed, 1, buffer, SIZE, PROF_USHORT);
	refuse(overlapping, 2, buffer, SIZE, PROF_USHORT);
	refuse(regions, 1, buffer, SIZE, 0x40);
	refuse(regions, -1, buffer, SIZE, PROF_USHORT);
	refuse(regions, 1, (char *)buffer + 1, SIZE - 1, PROF_USHORT);
}

static void set_bucket(size_t index, unsigned value)
{
	if (flags == PROF_UINT)
		((uint32_t *)buffer)[index] = value;
	else
		((uint16_t *)buffer)[index] = value;
}

static void print_buckets(void)
{
	for (size_t i = 0; i < SIZE / (flags == PROF_UINT ? 4 : 2); i++) {
		unsigned value =
			flags == PROF_UINT ? ((uint32_t *)buffer)[i] : ((uint16_t *)buffer)[i];

		if (value)
			printf("bucket %zu %u\n", i, value);
	}
}

static void new_buffer(void)
{
	buffer = mmap(NULL, SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

static void open_module(char *path)
{
	CHECK((module = dlopen(path, RTLD_NOW)));
	module_work = dlsym(module, dlsym(module, "one") ? "one" : "two");
	regions[1] = (struct text_region){ (unsigned long)module_work,
					   (unsigned long)module_work + 512, path };
}

static int count_timers(void)
{
	FILE *file = fopen("/proc/self/timers", "r");
	char line[128];
	int count = 0;

	while (file && fgets(line, sizeof(line), file))
		count += !strncmp(line, "ID:", 3);
	return count;
}

#define STEP(name, ...)            \
	if (!strcmp(step, name)) { \
		__VA_ARGS__;       \
		return;            \
	}

static void take(const char *step, char *value)
{
	unsigned long number = value ? strtoul(value, NULL, 0) : 0;
	thrd_t thread;
	sigset_t all;
	int result;

	sigfillset(&all);
	STEP("first", errno = EDOM; first(MILLISECONDS); CHECK(errno == EDOM))
	STEP("second", second(2 * MILLISECONDS))
	STEP("start", errno = EDOM; monitor(regions, region_count, buffer, size, 12345, flags);
	     CHECK(errno == EDOM))
	STEP("stop", errno = EDOM; monitor(NULL, 0, NULL, 0, 0, 0); CHECK(errno == EDOM))
	STEP("bad", call_badly())
	STEP("wide", flags = PROF_UINT)
	STEP("size", size = number)
	STEP("new", new_buffer())
	STEP("free", munmap(buffer, SIZE))
	STEP("clear", memset(buffer, 0, SIZE))
	STEP("print", print_buckets())
	STEP("narrow", regions->text_start = (unsigned long)first;
	     regions->text_end = regions->text_start + 160)
	STEP("fill", set_bucket(0, number))
	STEP("open", open_module(value))
	STEP("both", region_count = 2)
	STEP("module", module_work(MILLISECONDS))
	STEP("close", CHECK(!dlclose(module)))
	STEP("load", CHECK((monitor = dlsym(dlopen(value, RTLD_NOW), "smonitor"))))
	STEP("spawn", CHECK(!pthread_create(&waiter, NULL, run_early, NULL)))
	STEP("release", pthread_barrier_wait(&barrier); pthread_join(waiter, NULL))
	STEP("thread", run_threads(1, MILLISECONDS))
	STEP("crowd", run_threads(THREADS, 20))
	STEP("c11", CHECK(thrd_create(&thread, run_c11, NULL) == thrd_success);
	     CHECK(thrd_join(thread, &result) == thrd_success && result == -7))
	STEP("timers", printf("timers %d\n", count_timers()))
	STEP("block", sigprocmask(SIG_BLOCK, &all, NULL))
	STEP("catch", catch_all())
	STEP("raise", expect_own_signals())
	STEP("setuid", CHECK(!setuid(getuid())))
	STEP("cancel", change_ids_and_cancel())
	STEP("sleep", CHECK(!pthread_create(&waiter, NULL, sleep_often, NULL)); sleep_often(NULL);
	     pthread_join(waiter, NULL))
	STEP(
		"fork", if (fork()) {
			CHECK(wait(&result) > 0 && !result);
			exit(0);
		})
	STEP("exec", execlp(value, value, "second", NULL))
	STEP("chdir", CHECK(!chdir(value)))
	STEP("exit", exit(number))
	STEP("interrupt", exit_from_handler(value))
	STEP("quick_exit", quick_exit(number))
	STEP("_exit", _exit(number))
	CHECK(!"a known step");
}

int main(int argc, char **argv)
{
	CHECK(!errno);
	monitor = dlsym(RTLD_DEFAULT, "smonitor");
	regions[0] = (struct text_region){ (unsigned long)__executable_start, (unsigned long)etext,
					   argv[0] };
	new_buffer();
	pthread_barrier_init(&barrier, NULL, 2);
	for (int i = 1; i < argc; i++) {
		const char *step = strsep(&argv[i], "=");

		take(step, argv[i]);
	}
	return 0;
}
