// The functions of libc that the monitor must hear of. dlopen() is not among them, because it
// searches on behalf of whichever module calls it.
#include <alloca.h>
#include <dlfcn.h>
#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/gmon.h>
#include <unistd.h>

#include "agents/opmon/monitor.h"

#define WRAPPED(X) X(dlclose) X(_exit) X(execve) X(execvpe) X(fexecve) X(__monstartup)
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

static int exec_list(typeof(execve) *run, const char *file, const char *arg, va_list rest,
		     int has_environment)
{
	size_t count = 1;
	va_list copy;

	va_copy(copy, rest);
	for (const char *word = arg; word; word = va_arg(copy, const char *))
		count++;
	va_end(copy);

	// The child of a vfork() must not allocate.
	char **argv = alloca(count * sizeof(*argv));
	argv[0] = (char *)arg;
	for (size_t i = 1; i < count; i++)
		argv[i] = va_arg(rest, char *);
	return run(file, argv, has_environment ? va_arg(rest, char **) : environ);
}

#define DEFINE_EXEC_LIST(name, file, run, has_environment)                     \
	OP_EXPORTED int name(const char *file, const char *arg, ...)           \
	{                                                                      \
		va_list rest;                                                  \
		va_start(rest, arg);                                           \
		int result = exec_list(run, file, arg, rest, has_environment); \
		va_end(rest);                                                  \
		return result;                                                 \
	}

DEFINE_EXEC_LIST(execl, path, execve, 0)
DEFINE_EXEC_LIST(execle, path, execve, 1)
DEFINE_EXEC_LIST(execlp, file, execvpe, 0)
