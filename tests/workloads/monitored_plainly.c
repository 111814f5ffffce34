/* smonitor() as old programs use it. This is both C89 and C++. */
#include <mon.h>
#include <sys/profil.h>
#include <time.h>

#if !defined(PROF_USHORT) || !defined(PROF_UINT)
#error "the flags are missing"
#endif

extern char __executable_start[], etext[];
static unsigned buckets[8192];

int main(int argc, char **argv)
{
	struct text_region region;
	struct prof from_glibc;
	volatile int i;

	region.text_start = (unsigned long)__executable_start;
	region.text_end = (unsigned long)etext;
	region.name = argv[0];
	smonitor(&region, argc, buckets, sizeof(buckets), (int)sizeof(from_glibc), PROF_UINT);
	while (clock() < CLOCKS_PER_SEC / 20)
		for (i = 0; i < 1000000; i = i + 1)
			continue;
	smonitor(0, 0, 0, 0, 0, 0);
	return 0;
}
