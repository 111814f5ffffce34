// Gives `changed` the milliseconds in its argument, between two functions that never change.
#include <stdlib.h>

#include "timed.h"

TIMED(first)
TIMED(changed)
TIMED(last)

int main(int argc, char **argv)
{
	first(300);
	changed(argc > 1 ? strtol(argv[1], NULL, 10) : 0);
	last(300);
	return 0;
}
