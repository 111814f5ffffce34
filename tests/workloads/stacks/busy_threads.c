// usage: busy_threads THREADS MILLISECONDS. Each thread burns that long, with a full stack copy.
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "../timed.h"

enum { THREAD_LIMIT = 256 };

TIMED(timed_thread)

static __attribute__((noinline)) void descend(int depth, long milliseconds)
{
	char padding[1024];

	memset(padding, depth, sizeof(padding));
	if (depth)
		descend(depth - 1, milliseconds);
	else
		timed_thread(milliseconds);
	__asm__ volatile("" : : "r"(padding) : "memory");
}

static void *work(void *milliseconds)
{
	descend(24, *(long *)milliseconds);
	return NULL;
}

int main(int argc, char **argv)
{
	pthread_t threads[THREAD_LIMIT];

	if (argc != 3)
		return 2;
	long count = strtol(argv[1], NULL, 10);
	long milliseconds = strtol(argv[2], NULL, 10);

	for (long i = 0; i < count; i++)
		if (i == THREAD_LIMIT || pthread_create(&threads[i], NULL, work, &milliseconds))
			return 1;
	for (long i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
	return 0;
}
