// usage: self_timed ROUNDS [wait|crash]
// Each round takes 100 ms, split 50:30:20. PREFIX renames the functions.
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "timed.h"

#ifndef PREFIX
#define PREFIX timed
#endif
#define JOIN(prefix, name) prefix##_##name
#define EXPAND(prefix, name) JOIN(prefix, name)
#define NAME(name) EXPAND(PREFIX, name)

TIMED(NAME(half))
TIMED(NAME(third))
TIMED(NAME(fifth))

int main(int argc, char **argv)
{
	const char *ending = argc > 2 ? argv[2] : "";

	for (long round = strtol(argv[1], NULL, 10); round > 0; round--) {
		NAME(half)(50);
		NAME(third)(30);
		NAME(fifth)(20);
	}
	if (!strcmp(ending, "wait")) {
		wait_for_line();
		NAME(half)(300);
		puts("finished");
	}
	if (!strcmp(ending, "crash"))
		raise(SIGSEGV);
	return 0;
}
