// usage: lifecycle fork | exec PROGRAM [ARGUMENT...] | swarm COUNT PROGRAM [ARGUMENT...] | brief |
//                  leaderless | threads | migrate CPU CPU LIBRARY LIBRARY
// Processes and threads that come and go.
#include <dlfcn.h>
#include <err.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "timed.h"

TIMED(in_parent)
TIMED(in_child)
TIMED(in_thread)

static atomic_bool released;

static void start_thread(void *(*function)(void *))
{
	pthread_t thread;

	if (pthread_create(&thread, NULL, function, NULL) || pthread_detach(thread))
		errx(1, "cannot start a thread");
}

static void fork_without_exec(void)
{
	if (!fork()) {
		in_child(300);
		_exit(0);
	}
	in_parent(200);
	wait(NULL);
}

static void swarm(long count, char **command)
{
	for (int status; count > 0; count--) {
		if (!fork()) {
			execv(command[0], command);
			_exit(127);
		}
		if (wait(&status) < 0 || status)
			errx(1, "%s failed", command[0]);
	}
}

static void *outlive_leader(void *unused)
{
	wait_for_line();
	in_thread(400);
	return unused;
}

// Each thread starts the next, so one that a profiler misses hides all that follow.
// The hundred or so that are alive at the release do some work.
static void *relay(void *unused)
{
	usleep(2000);
	if (!released)
		start_thread(relay);
	for (int i = 0; i < 10 && !released; i++)
		usleep(20000);
	if (released)
		in_thread(20);
	return unused;
}

static void pin(int cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	if (sched_setaffinity(0, sizeof(set), &set))
		err(1, "CPU %d", cpu);
}

// Maps each library on one CPU and runs it on the other.
static void migrate(const int cpus[2], char **libraries)
{
	for (int round = 0; round < 40; round++) {
		void *library = dlopen(libraries[round % 2], RTLD_NOW);

		if (!library)
			errx(1, "%s", dlerror());
		pin(cpus[round % 2]);
		((void (*)(long))dlsym(library, "run"))(round % 2 ? 10 : 20);
		dlclose(library);
	}
}

static long number(const char *text)
{
	return strtol(text, NULL, 10);
}

int main(int argc, char **argv)
{
	const char *mode = argc > 1 ? argv[1] : "";

	if (!strcmp(mode, "fork")) {
		fork_without_exec();
	} else if (!strcmp(mode, "exec")) {
		in_parent(200);
		execv(argv[2], argv + 2);
		err(1, "%s", argv[2]);
	} else if (!strcmp(mode, "swarm")) {
		swarm(number(argv[2]), argv + 3);
	} else if (!strcmp(mode, "brief")) {
		in_child(5);
	} else if (!strcmp(mode, "leaderless")) {
		start_thread(outlive_leader);
		pthread_exit(NULL);
	} else if (!strcmp(mode, "threads")) {
		start_thread(relay);
		usleep(200000);
		wait_for_line();
		released = 1;
		pthread_exit(NULL);
	} else if (!strcmp(mode, "migrate")) {
		migrate((int[]){ number(argv[2]), number(argv[3]) }, argv + 4);
	} else {
		errx(1, "unknown mode '%s'", mode);
	}
	return 0;
}
