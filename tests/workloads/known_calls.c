// Each of FORKS + 1 processes calls WORK 100 times, for MILLISECONDS of CPU time in all.
//
//   known_calls MILLISECONDS [FORKS [STATUS]]
#include <stdlib.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#ifndef WORK
#define WORK first_work
#endif

enum { CALLS = 100 };

__attribute__((noipa)) static void WORK(clock_t until)
{
	while (clock() < until)
		for (volatile int i = 0; i < 200000; i++)
			;
}

int main(int argc, char **argv)
{
	long milliseconds = argc > 1 ? strtol(argv[1], NULL, 10) : 0;
	long forks = argc > 2 ? strtol(argv[2], NULL, 10) : 0;

	while (forks-- > 0 && fork())
		;
	for (int i = 1; i <= CALLS; i++)
		WORK(milliseconds * (CLOCKS_PER_SEC / 1000) * i / CALLS);
	while (wait(NULL) > 0)
		;
	return argc > 3 ? (int)strtol(argv[3], NULL, 10) : 0;
}
