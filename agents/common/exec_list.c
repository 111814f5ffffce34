// libc's execl() and its kin bypass a library's wrappers of execve() and execvpe(). These do not.
#include <alloca.h>
#include <stdarg.h>
#include <unistd.h>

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

#define DEFINE_EXEC_LIST(name, file, run, has_environment)                                      \
	__attribute__((visibility("default"))) int name(const char *file, const char *arg, ...) \
	{                                                                                       \
		va_list rest;                                                                   \
		va_start(rest, arg);                                                            \
		int result = exec_list(run, file, arg, rest, has_environment);                  \
		va_end(rest);                                                                   \
		return result;                                                                  \
	}

DEFINE_EXEC_LIST(execl, path, execve, 0)
DEFINE_EXEC_LIST(execle, path, execve, 1)
DEFINE_EXEC_LIST(execlp, file, execvpe, 0)
