// Causes a known number of events: counted PAGES SLEEPS MILLISECONDS [thread]
// With "thread", a second thread prints its id and does the work once a line arrives.
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

static long cpu_time(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * 1000000000 + now.tv_nsec;
}

static void work(char **argv)
{
	size_t page = sysconf(_SC_PAGESIZE);
	size_t size = strtoul(argv[1], NULL, 10) * page;
	char *memory =
		mmap(NULL, size + page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct rusage usage;

	if (memory == MAP_FAILED)
		abort();
	madvise(memory, size + page, MADV_NOHUGEPAGE);
	for (size_t at = 0; at < size; at += page)
		((volatile char *)memory)[at] = 1;
	for (long left = strtol(argv[2], NULL, 10); left > 0; left--)
		usleep(200);
	while (cpu_time() < strtol(argv[3], NULL, 10) * 1000000)
		continue;
	getrusage(RUSAGE_THREAD, &usage);
	fprintf(stderr, "switches %ld\n", usage.ru_nvcsw + usage.ru_nivcsw);
}

static void *work_when_told(void *argv)
{
	fprintf(stderr, "thread %d waiting\n", gettid());
	getchar();
	work(argv);
	return NULL;
}

int main(int argc, char **argv)
{
	pthread_t thread;

	if (argc < 4)
		return 2;
	if (argc > 4)
		return pthread_create(&thread, NULL, work_when_told, argv) ||
		       pthread_join(thread, NULL);
	work(argv);
	return 0;
}
