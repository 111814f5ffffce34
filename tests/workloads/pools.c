// Two pools of named threads: three that run for 100 ms each, and two for 50 ms each.
#include <pthread.h>

#include "timed.h"

TIMED(serve)
TIMED(collect)

static void *work(void *argument)
{
	const char *name = argument;

	pthread_setname_np(pthread_self(), name);
	if (*name == 'p')
		serve(100);
	else
		collect(50);
	return NULL;
}

int main(void)
{
	static char names[][16] = { "pool-1-thread-1", "pool-1-thread-2", "pool-1-thread-3",
				    "GC Thread#0", "GC Thread#11" };
	pthread_t threads[5];

	for (int i = 0; i < 5; i++)
		if (pthread_create(&threads[i], NULL, work, names[i]))
			return 1;
	for (int i = 0; i < 5; i++)
		pthread_join(threads[i], NULL);
	return 0;
}
