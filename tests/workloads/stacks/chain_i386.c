// A 32-bit program that needs no 32-bit libc. Its entry point is chain_start.
#include "chain.h"

LINK void chain_leaf(void)
{
	int local = 0;

	// Whatever the flags, GCC gives no frame pointer to a leaf that needs no stack.
	KEEP(&local);
	spin(200000000);
}

LINK void chain_middle(void)
{
	chain_leaf();
}

LINK void chain_start(void)
{
	chain_middle();
#ifdef __i386__
	__asm__ volatile("int $0x80" : : "a"(1), "b"(0)); // exit(0)
#endif
}
