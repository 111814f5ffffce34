// Runs a thread, and then a child process, whose names are hard to write as text.
#include <pthread.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "timed.h"

void marked_up(void) __asm__("\"<b>&amp; ]]>; x 12\"");

__attribute__((noipa)) void marked_up(void)
{
	burn("marked_up", 60);
}

static void *run(void *name)
{
	prctl(PR_SET_NAME, name);
	marked_up();
	return name;
}

int main(void)
{
	pthread_t thread;

	// A control byte, U+FFFF, which XML forbids, a whole character and a cut one.
	pthread_create(&thread, NULL, run, "<\"\\;\x01\xef\xbf\xbf\xc3\xa9 7\xe7\xb7");
	pthread_join(thread, NULL);
	if (!fork())
		return !run("child");
	wait(NULL);
	return 0;
}
