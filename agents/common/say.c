#include "agents/common/say.h"

#include <errno.h>
#include <signal.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

// By system calls, since libc's functions are cancellation points, and liboptrace wraps them.
static void write_without_signal(const char *line, size_t size)
{
	sigset_t signals, before, pending;

	sigemptyset(&signals);
	sigaddset(&signals, SIGPIPE);
	sigaddset(&signals, SIGXFSZ);
	pthread_sigmask(SIG_BLOCK, &signals, &before);
	sigpending(&pending);
	if (syscall(SYS_write, STDERR_FILENO, line, size) < 0 &&
	    (errno == EPIPE || errno == EFBIG)) {
		int raised = errno == EPIPE ? SIGPIPE : SIGXFSZ;

		sigemptyset(&signals);
		sigaddset(&signals, raised);
		if (!sigismember(&pending, raised))
			syscall(SYS_rt_sigtimedwait, &signals, NULL, &(struct timespec){ 0 },
				sizeof(uint64_t));
	}
	pthread_sigmask(SIG_SETMASK, &before, NULL);
}

void op_own_say(const char *prefix, const char *format, ...)
{
	int saved = errno;
	char line[1024];
	va_list arguments;

	snprintf(line, sizeof(line), "%s", prefix);
	size_t length = strlen(line);
	va_start(arguments, format);
	vsnprintf(line + length, sizeof(line) - length, format, arguments);
	va_end(arguments);
	for (; line[length]; length++)
		if ((unsigned char)line[length] < ' ')
			line[length] = '?';
	line[length] = '\n';
	write_without_signal(line, length + 1);
	errno = saved;
}
