// Splits its CPU time among known call chains, and prints what each took. The time of each is
// spent in burn(), which is inlined into work().
#include "timed.h"

#ifndef DESCENT_FRAME
#define DESCENT_FRAME 8 // bytes of stack at each level of descend()
#endif
#define FRAME __attribute__((noipa)) static void

FRAME work(const char *chain, long milliseconds)
{
	burn(chain, milliseconds);
}

FRAME left(void)
{
	work("left", 400);
}

FRAME right(void)
{
	work("right", 200);
}

FRAME descend(int depth)
{
	char room[DESCENT_FRAME];

	__asm__ volatile("" : : "r"(room) : "memory");
	if (depth > 1)
		descend(depth - 1);
	else
		work("descend", 100);
}

FRAME pong(int depth);

FRAME ping(int depth)
{
	pong(depth);
}

FRAME pong(int depth)
{
	if (depth > 1)
		ping(depth - 1);
	else
		work("ping", 100);
}

int main(void)
{
	left();
	right();
	descend(80);
	ping(5);
	return 0;
}
