// Spends its time in one arm of a branch, in a function that is inlined.
#include <ctime>

static volatile unsigned long state = 1;

static inline __attribute__((always_inline)) void stir(unsigned long by)
{
	state = state * 31 / by + 7;
}

__attribute__((noinline)) void churn(unsigned long rounds)
{
	for (unsigned long i = 0; i < rounds; i++) {
		if (i % 4096)
			stir(i);
		else
			state = 1;
	}
}

int main()
{
	while (std::clock() < CLOCKS_PER_SEC * 3 / 10)
		churn(state % 2 + 1000000);
}
