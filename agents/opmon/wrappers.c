// The functions of libc that the monitor must hear of. dlopen() is not among them, because it
// searches on behalf of whichever module calls it.
#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>
#include <sys/gmon.h>
#include <unistd.h>

#include "agents/opmon/monitor.h"

#define WRAPPED(X) X(dlclose) X(_exit) X(quick_exit) X(execve) X(execvpe) X(fexecve) X(__monstartup)
#define DECLARE(name) static typeof(name) *next_##name;
#define FIND(name) next_##name = dlsym(RTLD_NEXT, #name);
#define NEXT(name) (next_##name ? next_##name : (find_next(), next_##name))

WRAPPED(DECLARE)

// Early, since most of them may be called where dlsym() may not.
__attribute__((constructor)) static void find_next(void)
{
	int saved = errno;

	WRAPPED(FIND)
	errno = saved;
}

OP_EXPORTED int dlclose(void *handle)
{
	int result;

	op_monitor_follow_modules();
	result = NEXT(dlclose)(handle);
	op_monitor_follow_modules();
	return result;
}

// A program that was linked with -pg starts by calling this.
OP_EXPORTED void __monstartup(unsigned long lowpc, unsigned long highpc)
{
	op_monitor_note_pg();
	NEXT(__monstartup)(lowpc, highpc);
}

OP_EXPORTED void _exit(int status)
{
	op_monitor_leaving();
	NEXT(_exit)(status);
	__builtin_unreachable();
}

OP_EXPORTED void quick_exit(int status)
{
	op_monitor_leaving();
	NEXT(quick_exit)(status);
	__builtin_unreachable();
}

OP_EXPORTED void _Exit(int status)
{
	_exit(status);
}

OP_EXPORTED int execve(const char *path, char *const argv[], char *const envp[])
{
	op_monitor_leaving();
	return NEXT(execve)(path, argv, envp);
}

OP_EXPORTED int execvpe(const char *file, char *const argv[], char *const envp[])
{
	op_monitor_leaving();
	return NEXT(execvpe)(file, argv, envp);
}

OP_EXPORTED int fexecve(int fd, char *const argv[], char *const envp[])
{
	op_monitor_leaving();
	return NEXT(fexecve)(fd, argv, envp);
}

OP_EXPORTED int execv(const char *path, char *const argv[])
{
	return execve(path, argv, environ);
}

OP_EXPORTED int execvp(const char *file, char *const argv[])
{
	return execvpe(file, argv, environ);
}
