#include "agents/optrace/stack_bounds.h"

#include <fcntl.h>
#include <pthread.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#define LARGEST_STACK (UINT64_C(4) << 30)

extern void *__libc_stack_end; // NOLINT(bugprone-reserved-identifier)

static uintptr_t stack_size_limit(void)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_STACK, &limit) || limit.rlim_cur > LARGEST_STACK)
		return LARGEST_STACK;
	return limit.rlim_cur;
}

// The start of the mapping that holds an address, or 0. Bare system calls cannot be cancelled.
static uintptr_t find_mapping(uintptr_t address)
{
	long fd = syscall(SYS_openat, AT_FDCWD, "/proc/self/maps", O_RDONLY | O_CLOEXEC);
	uintptr_t found = 0;
	uintptr_t start = 0;
	int in_start = 1;
	char text[1024];
	long size;

	if (fd < 0)
		return 0;
	while (start <= address && (size = syscall(SYS_read, fd, text, sizeof(text))) > 0)
		for (const char *at = text; at < text + size && start <= address; at++) {
			if (*at == '\n') {
				in_start = 1;
				start = 0;
			} else if (in_start && *at == '-') {
				in_start = 0;
				found = start;
			} else if (in_start) {
				start = start * 16 + (*at <= '9' ? *at - '0' : *at - 'a' + 10);
			}
		}
	syscall(SYS_close, fd);
	return found;
}

struct stack_bounds own_stack_bounds(void)
{
	uintptr_t size = stack_size_limit();
	uintptr_t here = (uintptr_t)__builtin_frame_address(0);
	uintptr_t first = (uintptr_t)__libc_stack_end;
	// glibc keeps a thread's descriptor at the top of its stack, but not the first thread's.
	uintptr_t descriptor = (uintptr_t)pthread_self();

	if (first - here < size || (gettid() == getpid() && descriptor - here >= size))
		return (struct stack_bounds){ first - size, first };
	return (struct stack_bounds){ find_mapping(descriptor) ?: descriptor - size, descriptor };
}
