// Functions that burn CPU time and print how much, as "timed NAME NANOSECONDS".
#pragma once

#include <stdint.h>
#include <stdio.h>
#include <time.h>

static inline uint64_t thread_time(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * UINT64_C(1000000000) + now.tv_nsec;
}

static inline __attribute__((always_inline)) void burn(const char *name, long milliseconds)
{
	uint64_t start = thread_time();
	uint64_t used;
	uint64_t value = start;

	do {
		for (int i = 0; i < 200000; i++) {
			value = value * 6364136223846793005ULL + 1;
			__asm__ volatile("" : "+r"(value));
		}
		used = thread_time() - start;
	} while (used < milliseconds * UINT64_C(1000000));
	printf("timed %s %llu\n", name, (unsigned long long)used);
	fflush(stdout);
}

#define TIMED(name)                                            \
	__attribute__((noinline)) void name(long milliseconds) \
	{                                                      \
		burn(__func__, milliseconds);                  \
	}

// Prints "waiting", then waits for a line or for the end of the input.
static inline void wait_for_line(void)
{
	char line[16];

	puts("waiting");
	fflush(stdout);
	if (!fgets(line, sizeof(line), stdin))
		clearerr(stdin);
}
