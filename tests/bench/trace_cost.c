// Prints the nanoseconds of one traced call and of two cycle-counter reads, each at its quickest.
#include <stdio.h>

#include "agents/optrace/counter.h"
#include "libop/base/clock.h"

enum { ROUNDS = 200, CALLS = 20000 };

static __attribute__((noinline)) void empty(void)
{
	__asm__ volatile("");
}

int main(void)
{
	uint64_t quickest[2] = { UINT64_MAX, UINT64_MAX };

	for (int round = 0; round < ROUNDS * 2; round++) {
		uint64_t start = op_now();

		for (int i = 0; round % 2 == 0 && i < CALLS; i++)
			empty();
		for (int i = 0; round % 2 == 1 && i < CALLS; i++) {
			counter_read();
			counter_read();
		}
		uint64_t elapsed = op_now() - start;
		if (elapsed < quickest[round % 2])
			quickest[round % 2] = elapsed;
	}
	printf("%f %f\n", (double)quickest[0] / CALLS, (double)quickest[1] / CALLS);
}
