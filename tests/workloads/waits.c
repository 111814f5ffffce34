// Threads that wait in known ways, and time themselves by the wall clock.
//
//   waits mix ROUNDS    "worker" sleeps, waits for a lock, reads a pipe and computes
//   waits crowd MS      four threads compute on one CPU
//   waits idle COUNT    that many threads sleep until the input ends
//   waits vfork MS      the main thread sleeps uninterruptibly
//   waits relay TURNS WORK   two threads on one CPU take turns, with WORK steps in each
//
// They print "timed NAME NANOSECONDS". Any interrupted call ends the program with status 1.
#include <err.h>
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/wait.h>
#include <unistd.h>

#include "timed.h"

#define KEPT __attribute__((noinline, noclone))
#define CHECK(condition) ((condition) ? (void)0 : err(1, #condition))
#define TIME(call, name)                                                               \
	do {                                                                           \
		uint64_t before = now();                                               \
		call;                                                                  \
		printf("timed %s %llu\n", name, (unsigned long long)(now() - before)); \
	} while (0)

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int requests[2];
static int replies[2];
static long amount;
static long work;

static uint64_t now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * UINT64_C(1000000000) + time.tv_nsec;
}

// A thread lives from before it first runs.
static __thread uint64_t birth;

static void report_life(void)
{
	printf("timed life %llu\n", (unsigned long long)(now() - birth));
}

static KEPT void pause_for(long microseconds)
{
	CHECK(!usleep(microseconds));
}

static KEPT void put(const int pipe[2])
{
	CHECK(write(pipe[1], "", 1) == 1);
}

static KEPT void get(const int pipe[2])
{
	char byte;

	CHECK(read(pipe[0], &byte, 1) == 1);
}

// Even a ptrace stop interrupts this call.
static KEPT void sleeping(int milliseconds)
{
	int set = epoll_create1(0);

	CHECK(!epoll_wait(set, &(struct epoll_event){ 0 }, 1, milliseconds));
	close(set);
}

// Most of these fall between two looks.
static KEPT void napping(void)
{
	for (int i = 0; i < 10; i++)
		pause_for(1000);
}

static KEPT void locking(void)
{
	pthread_mutex_lock(&lock);
	pthread_mutex_unlock(&lock);
}

static KEPT void reading(void)
{
	get(replies);
}

static KEPT void computing(long steps)
{
	for (uint64_t value = 1; steps--;) {
		value = value * 6364136223846793005ULL + 1;
		__asm__ volatile("" : "+r"(value));
	}
}

static void compute_for(long milliseconds)
{
	for (uint64_t end = now() + milliseconds * 1000000; now() < end;)
		computing(200000);
}

struct launch {
	void *(*run)(void *);
	const char *name;
	uint64_t birth;
};

static void *begin(void *argument)
{
	const struct launch *launch = argument;

	birth = launch->birth;
	pthread_setname_np(pthread_self(), launch->name);
	return launch->run((void *)launch->name);
}

static pthread_t start(void *(*run)(void *), const char *name)
{
	pthread_attr_t attributes;
	pthread_t thread;
	struct launch *launch = malloc(sizeof(*launch));

	CHECK(launch);
	*launch = (struct launch){ run, name, now() };
	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, 256 << 10);
	CHECK(!pthread_create(&thread, &attributes, begin, launch));
	return thread;
}

static void *partner(void *name)
{
	for (long round = 0; round < amount; round++) {
		get(requests);
		pthread_mutex_lock(&lock);
		put(replies);
		pause_for(30000);
		pthread_mutex_unlock(&lock);
		pause_for(15000);
		put(replies);
	}
	return name;
}

static void *worker(void *name)
{
	for (long round = 0; round < amount; round++) {
		TIME(sleeping(20), "sleeping");
		TIME(napping(), "napping");
		put(requests);
		TIME(reading(), "reading");
		TIME(locking(), "locking");
		TIME(reading(), "reading");
		TIME(compute_for(25), "computing");
	}
	report_life();
	return name;
}

static void *crowded(void *name)
{
	compute_for(amount);
	report_life();
	printf("timed running %llu\n", (unsigned long long)thread_time());
	return name;
}

static KEPT void *idler(void *name)
{
	reading();
	return name;
}

static KEPT void awaiting_child(void)
{
	pid_t child = vfork();

	if (!child)
		_exit(usleep(amount * 1000));
	waitpid(child, NULL, 0);
}

static void *relay(void *name)
{
	for (long turn = 0; turn < amount; turn++) {
		get(name ? requests : replies);
		computing(work);
		put(name ? replies : requests);
	}
	return name;
}

static void keep_to_one_cpu(void)
{
	cpu_set_t cpus;

	CPU_ZERO(&cpus);
	CPU_SET(sched_getcpu(), &cpus);
	CHECK(!sched_setaffinity(0, sizeof(cpus), &cpus));
}

int main(int argc, char **argv)
{
	pthread_t threads[4];
	int count = 0;

	CHECK(argc > 2 && !pipe(requests) && !pipe(replies));
	amount = atol(argv[2]);
	if (!strcmp(argv[1], "mix")) {
		threads[count++] = start(partner, "partner");
		threads[count++] = start(worker, "worker");
	} else if (!strcmp(argv[1], "crowd")) {
		keep_to_one_cpu();
		while (count < 4)
			threads[count++] = start(crowded, "crowded");
	} else if (!strcmp(argv[1], "idle")) {
		while (amount--)
			pthread_setname_np(start(idler, "idler"), "idler");
		wait_for_line();
	} else if (!strcmp(argv[1], "vfork")) {
		TIME(awaiting_child(), "awaiting_child");
	} else if (argc > 3) {
		work = atol(argv[3]);
		keep_to_one_cpu();
		threads[count++] = start(relay, "relay");
		put(replies);
		TIME(relay(NULL), "life");
		printf("timed cpu %lld\n", clock() * 1000LL);
	}
	while (count)
		pthread_join(threads[--count], NULL);
	return 0;
}
