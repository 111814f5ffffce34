// A library that spends 10 ms of CPU time as it is loaded.
#include <time.h>

__attribute__((constructor)) static void warm_up(void)
{
	for (clock_t end = clock() + CLOCKS_PER_SEC / 100; clock() < end;)
		for (volatile int i = 0; i < 100000; i++)
			;
}
