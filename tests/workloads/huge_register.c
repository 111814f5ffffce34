// Spins in a function whose unwind table names a register for which libdw would take 1.6 GB.
#include <time.h>

static __attribute__((noinline)) void spin(void)
{
	__asm__ volatile(".cfi_undefined 100000000");
	for (volatile int i = 0; i < 1000000; i++)
		;
}

int main(void)
{
	while (clock() < CLOCKS_PER_SEC / 5)
		spin();
	return 0;
}
