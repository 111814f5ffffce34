// usage: libc_calls plt|vdso
// Spends half a second calling a tiny function through the PLT, or reading the clock in the vDSO.
#include <stdlib.h>
#include <string.h>

#include "timed.h"

int main(int argc, char **argv)
{
	struct timespec now;
	long sum = 0;

	if (argc != 2)
		return 1;
	while (thread_time() < 500000000) {
		if (!strcmp(argv[1], "plt"))
			for (long i = 0; i < 100000; i++)
				sum += labs(i);
		else
			for (int i = 0; i < 10000; i++)
				sum += clock_gettime(CLOCK_MONOTONIC, &now);
	}
	printf("%ld\n", sum);
	return 0;
}
