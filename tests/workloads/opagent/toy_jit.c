// usage: toy_jit reuse|replace|fork|threads|errors
// A JIT that knows opagent.h alone. Prints "timed NAME NANOSECONDS" for each run of its code.
#include <assert.h>
#include <errno.h>
#include <opagent.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../timed.h"

enum { SLOT = 256, THREADS = 4, LOADS = 500 };

extern const char __start_template[], __stop_template[];
static op_agent_t agent;
static char *memory;

__attribute__((section("template"), used)) static void spin(uint64_t value)
{
	for (int i = 0; i < 200000; i++) {
		value = value * 5 + 1;
		__asm__ volatile("" : "+r"(value));
	}
}

// Only the first byte comes from the line before.
static void compile(const char *name, char *code, unsigned line)
{
	size_t size = (uintptr_t)__stop_template - (uintptr_t)__start_template;
	struct debug_line_info lines[] = { { (uintptr_t)code + 1, line, getenv("TOY_SOURCE") },
					   { (uintptr_t)code, line - 1, getenv("TOY_SOURCE") } };

	memcpy(code, __start_template, size);
	__builtin___clear_cache(code, code + size);
	assert(!op_write_native_code(agent, name, (uintptr_t)code, __start_template, size));
	assert(!op_write_debug_line_info(agent, __start_template, 2, lines));
}

__attribute__((noipa)) static void call_code(const char *name, const char *code, uint64_t duration)
{
	uint64_t start = thread_time();

	while (thread_time() - start < duration * 1000000)
		((void (*)(uint64_t))code)(start);
	printf("timed %s %llu\n", name, (unsigned long long)(thread_time() - start));
	fflush(stdout);
}

static void reuse(void)
{
	compile("toy_first", memory, 2);
	call_code("toy_first", memory, 300);
	assert(!op_unload_native_code(agent, (uintptr_t)memory));
	compile("toy_second", memory, 4);
	call_code("toy_second", memory, 200);
	compile("toy_third", memory, 6);
	call_code("toy_third", memory, 400);
	assert(!op_unload_native_code(agent, (uintptr_t)memory));
}

// Both loads fall well inside one second, and before the collector has a reason to look.
static void replace_unseen(void)
{
	struct timespec now;

	do {
		usleep(20000);
		clock_gettime(CLOCK_REALTIME, &now);
	} while (now.tv_nsec > 700000000);
	compile("toy_replaced", memory, 2);
	usleep(50000);
	compile("toy_first", memory, 2);
	call_code("toy_first", memory, 200);
	exit(0); // with no closing record, so that the file's time is that of the second load
}

static void fork_and_diverge(void)
{
	int status;

	compile("toy_first", memory, 2);
	if (!fork()) {
		compile("toy_second", memory, 4);
		call_code("toy_second", memory, 200);
		exit(0);
	}
	assert(wait(&status) > 0 && !status);
	call_code("toy_first", memory, 200);
}

static void *compile_many(void *code)
{
	for (int i = 0; i < LOADS; i++)
		compile(i < LOADS - 1 ? "toy_replaced" : "toy_first", code, 2);
	return NULL;
}

// Forks while other threads are inside the library.
static void race(void)
{
	pthread_t threads[THREADS];
	int status;

	for (int i = 0; i < THREADS; i++)
		assert(!pthread_create(&threads[i], NULL, compile_many, memory + i * SLOT));
	for (int i = 0; i < 5; i++) {
		if (!fork())
			_exit(op_unload_native_code(agent, (uintptr_t)memory));
		assert(wait(&status) > 0 && !status);
	}
	for (int i = 0; i < THREADS; i++)
		assert(!pthread_join(threads[i], NULL));
	for (int i = 0; i < THREADS; i++)
		call_code("toy_first", memory + i * SLOT, 60);
}

#define REFUSED(call) (errno = 0, (call) == -1 && errno == EINVAL)

static void misuse(void)
{
	assert(op_major_version() == 1 && op_minor_version() == 0);
	assert(REFUSED(op_close_agent(NULL)));
	assert(REFUSED(op_write_native_code(NULL, "name", 64, NULL, 1)));
	assert(REFUSED(op_write_debug_line_info(NULL, NULL, 0, NULL)));
	assert(REFUSED(op_unload_native_code(NULL, 64)));
	assert(REFUSED(op_write_native_code(agent, NULL, 64, NULL, 1)));
	assert(REFUSED(op_write_debug_line_info(agent, NULL, 1, NULL)));
	errno = EDOM;
	assert(!op_write_native_code(agent, "name", 64, NULL, 1));
	assert(!op_write_debug_line_info(agent, NULL, 0, NULL));
	assert(errno == EDOM);
	assert(!op_close_agent(agent));
	assert(REFUSED(op_unload_native_code(agent, 64)));
	agent = op_open_agent();
}

int main(int argc, char **argv)
{
	memory = mmap(NULL, THREADS * SLOT, PROT_READ | PROT_WRITE | PROT_EXEC,
		      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	assert(argc == 2 && memory != MAP_FAILED);
	agent = op_open_agent();
	if (!agent) {
		perror("op_open_agent");
		return 1;
	}
	if (!strcmp(argv[1], "reuse"))
		reuse();
	else if (!strcmp(argv[1], "replace"))
		replace_unseen();
	else if (!strcmp(argv[1], "fork"))
		fork_and_diverge();
	else if (!strcmp(argv[1], "threads"))
		race();
	else
		misuse();
	return op_close_agent(agent);
}
