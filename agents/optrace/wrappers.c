// Stands in for the libc functions that block, jump, unload code or end the program.
#include <dlfcn.h>
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "agents/optrace/control.h"
#include "agents/optrace/hooks.h"

// Every wrapped function takes at most six integers or pointers, and returns at most one. Both
// CPUs pass those in registers, so one type serves for all.
#define PARAMETERS long a, long b, long c, long d, long e, long f
#define ARGUMENTS a, b, c, d, e, f
typedef long libc_function(PARAMETERS);

// clang-format off
#define BLOCKING(X) \
	X(sleep) X(usleep) X(nanosleep) X(clock_nanosleep) X(thrd_sleep) X(pause) \
	X(sigsuspend) X(sigwait) X(sigwaitinfo) X(sigtimedwait) \
	X(poll) X(__poll_chk) X(ppoll) X(__ppoll_chk) X(select) X(pselect) \
	X(epoll_wait) X(epoll_pwait) \
	X(read) X(__read_chk) X(readv) X(write) X(writev) X(fsync) X(fdatasync) X(flock) \
	X(accept) X(accept4) X(connect) X(send) X(sendto) X(sendmsg) \
	X(recv) X(__recv_chk) X(recvfrom) X(__recvfrom_chk) X(recvmsg) X(recvmmsg) \
	X(wait) X(waitpid) X(waitid) X(wait3) X(wait4) X(system) X(pclose) \
	X(msgrcv) X(msgsnd) X(semop) X(semtimedop) X(sem_wait) X(sem_timedwait) X(sem_clockwait) \
	X(pthread_join) X(pthread_timedjoin_np) X(pthread_barrier_wait) \
	X(pthread_cond_wait) X(pthread_cond_timedwait) X(pthread_cond_clockwait) \
	X(pthread_mutex_timedlock) X(pthread_mutex_clocklock) \
	X(thrd_join) X(cnd_wait) X(cnd_timedwait)
#define JUMPING(X) X(longjmp) X(_longjmp) X(siglongjmp) X(__longjmp_chk)
#define EXECUTING(X) X(execv) X(execve) X(execvp) X(execvpe) X(fexecve) X(execveat)
#define EXITING(X) X(_exit) X(_Exit) X(quick_exit)
#define LOCKING(X) X(pthread_mutex_lock) X(pthread_rwlock_rdlock) X(pthread_rwlock_wrlock)
#define TRYING(X) X(pthread_mutex_trylock) X(pthread_rwlock_tryrdlock) X(pthread_rwlock_trywrlock)
#define ALL(X) BLOCKING(X) JUMPING(X) EXECUTING(X) EXITING(X) LOCKING(X) TRYING(X) X(dlclose)
// clang-format on

#define DECLARE_NEXT(name) static libc_function *next_##name;
ALL(DECLARE_NEXT)

static libc_function *look_up(libc_function **next, const char *name)
{
	int saved = errno;
	void *found = NULL;

	// Before glibc 2.36, dlsym() gives these in their oldest version, which has another layout.
	if (!strncmp(name, "pthread_cond_", strlen("pthread_cond_")))
		found = dlvsym(RTLD_NEXT, name, "GLIBC_2.3.2");
	SET(*next, found ?: dlsym(RTLD_NEXT, name));
	errno = saved;
	return GET(*next);
}

#define NEXT(name) (GET(next_##name) ?: look_up(&next_##name, #name))

// Now, because dlsym() is not safe in a signal handler or after vfork().
__attribute__((constructor)) static void look_up_all(void)
{
#define LOOK_UP(name) look_up(&next_##name, #name);
	ALL(LOOK_UP)
	// The program must not find an error of ours.
	dlerror();
}

#define WRAPPER(name)                                       \
	EXPORT long wrap_##name(PARAMETERS) __asm__(#name); \
	long wrap_##name(PARAMETERS)

static long call_blocking(libc_function *function, PARAMETERS)
{
	struct frame *outer = hooks_begin_wait();
	long result = function(ARGUMENTS);

	hooks_end_wait(outer);
	return result;
}

#define WRAP_BLOCKING(name)                                  \
	WRAPPER(name)                                        \
	{                                                    \
		return call_blocking(NEXT(name), ARGUMENTS); \
	}
BLOCKING(WRAP_BLOCKING)

// Taking a free lock is work.
#define WRAP_LOCK(name, attempt)                                                    \
	WRAPPER(name)                                                               \
	{                                                                           \
		int code = (int)NEXT(attempt)(ARGUMENTS);                           \
		return code == EBUSY ? call_blocking(NEXT(name), ARGUMENTS) : code; \
	}
WRAP_LOCK(pthread_mutex_lock, pthread_mutex_trylock)
WRAP_LOCK(pthread_rwlock_rdlock, pthread_rwlock_tryrdlock)
WRAP_LOCK(pthread_rwlock_wrlock, pthread_rwlock_trywrlock)

#define WRAP_AFTER(name, preparation)         \
	WRAPPER(name)                         \
	{                                     \
		preparation();                \
		return NEXT(name)(ARGUMENTS); \
	}
#define WRAP_JUMPING(name) WRAP_AFTER(name, hooks_note_jump)
#define WRAP_EXECUTING(name) WRAP_AFTER(name, control_executing)
#define WRAP_EXITING(name) WRAP_AFTER(name, control_exiting)
JUMPING(WRAP_JUMPING)
EXECUTING(WRAP_EXECUTING)
EXITING(WRAP_EXITING)

WRAPPER(dlclose)
{
	control_check_modules();
	long result = NEXT(dlclose)(ARGUMENTS);
	control_check_modules();
	return result;
}
