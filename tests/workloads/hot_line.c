// Spends a third of a second on one line, which is inlined.
#include <stdio.h>
#include <time.h>

static volatile unsigned long divisor = 7;

static inline __attribute__((always_inline)) unsigned long scramble(unsigned long x)
{
	return (x | 1UL << 62) / divisor / divisor / divisor / divisor + x; // hot
}

static __attribute__((noinline)) unsigned long crunch(unsigned long x)
{
	for (int i = 0; i < 100000; i++)
		x = scramble(x);
	return x;
}

int main(void)
{
	unsigned long x = 1;

	while (clock() < CLOCKS_PER_SEC / 3)
		x = crunch(x);
	printf("%lu\n", x);
	return 0;
}
