/* Profiling from inside the program. See smonitor(3). */
#ifndef OPMON_MON_H
#define OPMON_MON_H

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The code from text_start up to, but without, text_end. */
struct text_region {
	unsigned long text_start, text_end;
	char *name; /* the file name of its module */
};

/* Counts samples of these regions in the buffer. All-zero arguments stop that.
 * Thread-safe, but not for signal handlers. */
void smonitor(struct text_region *regions, int nregions, void *buffer, size_t bufsize, int nfunc,
	      unsigned flags);

#ifdef __cplusplus
}
#endif

#endif
