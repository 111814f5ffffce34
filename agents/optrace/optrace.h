/* Exact call counts and times for programs built with -finstrument-functions. See liboptrace(3).
 * Any thread may call these functions. None changes errno. */
#ifndef OPTRACE_H
#define OPTRACE_H

#ifdef __cplusplus
extern "C" {
#endif

/* Writes the totals since the last reset, in place of any earlier dump of them.
 * Returns 0 or an errno value. */
int optrace_dump(void);
/* Starts all threads' totals again from zero. What has been dumped stays in the session. */
void optrace_reset(void);
/* Dumps and resets, and loses no call in between. Returns 0 or an errno value. */
int optrace_flush(void);

/* The calling thread's time between these two is sleep, not work. Pairs may nest. */
void optrace_suspend(void);
void optrace_resume(void);

#ifdef __cplusplus
}
#endif

#endif
