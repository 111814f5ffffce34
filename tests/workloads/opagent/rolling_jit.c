// Logs so much between runs of its code that the log rolls in every round. One function lasts
// throughout, and two take turns at one address with a third that never runs.
#include <assert.h>
#include <opagent.h>
#include <string.h>
#include <sys/mman.h>

#include "../timed.h"

enum { SLOT = 4096, ROUNDS = 80 };

extern const char __start_template[], __stop_template[];

__attribute__((section("template"), used)) static void spin(uint64_t value)
{
	for (int i = 0; i < 200000; i++) {
		value = value * 5 + 1;
		__asm__ volatile("" : "+r"(value));
	}
}

static uint64_t run(const char *code)
{
	uint64_t start = thread_time();

	while (thread_time() - start < 6000000)
		((void (*)(uint64_t))code)(start);
	return thread_time() - start;
}

int main(void)
{
	static const char *const names[] = { "even_rounds", "odd_rounds", "lasting" };
	char *lasting = mmap(NULL, 2 * SLOT, PROT_READ | PROT_WRITE | PROT_EXEC,
			     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	char *shared = lasting + SLOT;
	size_t size = (uintptr_t)__stop_template - (uintptr_t)__start_template;
	op_agent_t agent = op_open_agent();
	unsigned long long times[3] = { 0 };

	assert(lasting != MAP_FAILED && agent);
	memcpy(lasting, __start_template, size);
	memcpy(shared, __start_template, size);
	__builtin___clear_cache(lasting, shared + size);
	assert(!op_write_native_code(agent, names[2], (uintptr_t)lasting, lasting, size));
	for (int round = 0; round < ROUNDS; round++) {
		for (int i = 0; i < 2; i++)
			assert(!op_write_native_code(agent, "never_runs", (uintptr_t)shared, shared,
						     SLOT));
		assert(!op_write_native_code(agent, names[round % 2], (uintptr_t)shared, shared,
					     size));
		times[round % 2] += run(shared);
		times[2] += run(lasting);
	}
	for (int i = 0; i < 3; i++)
		printf("timed %s %llu\n", names[i], times[i]);
	return op_close_agent(agent);
}
