// A JIT for x86-64 that writes a jitdump. Usage: dumping_jit SITUATION
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/jitdump_writer.h"
#include "tests/workloads/timed.h"

enum { ARENA_SIZE = 4096, SLOT = 256 };

// Each is called with a count, the code to call, and its own last instruction.
typedef void generated(long count, void *callee, void *end);

// nop; 1: dec rdi; jnz 1b; ret
static const char spin[] = "\x90\x48\xff\xcf\x75\xfb\xc3";
// push rbp; mov rbp, rsp; pop rbp; ret
static const char brief[] = "\x55\x48\x89\xe5\x5d\xc3";
// push rbp; mov rbp, rsp; push rdi; push rsi; 1: call [rsp]; dec qword [rsp+8]; jnz 1b; leave; ret
static const char repeat[] = "\x55\x48\x89\xe5\x57\x56\xff\x14\x24\x48\xff\x4c\x24\x08\x75\xf6"
			     "\xc9\xc3";
// sub rsp, 40; call rsi; jmp rdx; add rsp, 40; ret. Only a table can tell what its frame is.
static const char opaque[] = "\x48\x83\xec\x28\xff\xd6\xff\xe2\x48\x83\xc4\x28\xc3";

static const char *situation;
static struct dump dump;
static FILE *map;
static char *arena;

static bool is(const char *name)
{
	return !strcmp(situation, name);
}

static void stamp(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	dump.time = is("tsc") ? __builtin_ia32_rdtsc() : now.tv_sec * 1000000000ULL + now.tv_nsec;
}

static char *emit(const char *name, size_t slot, const char *code, size_t size)
{
	char *at = memcpy(arena + slot * SLOT, code, size);

	stamp();
	if (map)
		fprintf(map, "%lx %zx %s\n", (uintptr_t)at, size, name);
	else if (dump.file)
		dump_load(&dump, name, (uintptr_t)at, at, size);
	fflush(NULL);
	return at;
}

__attribute__((noinline)) void run(const char *name, char *code, char *callee, long milliseconds)
{
	uint64_t start = thread_time();

	while (thread_time() - start < milliseconds * 1000000ULL)
		((generated *)code)(200000, callee, code + 8);
	printf("timed %s %llu\n", name, (unsigned long long)(thread_time() - start));
}

static void open_dump(void)
{
	char name[64];

	snprintf(name, sizeof(name), "jit-%d.dump", getpid());
	dump = (struct dump){ fopen(name, "w+"), is("big-endian"), 0 };
	if (!dump.file ||
	    mmap(NULL, 1, PROT_READ | PROT_EXEC, MAP_PRIVATE, fileno(dump.file), 0) == MAP_FAILED)
		exit(1);
	dump_header(&dump, 0, is("tsc"));
}

static void move_and_reuse(void)
{
	const struct dump_line lines[] = { { 0, 1, "toy.src" }, { 1, 2, "toy.src" } };

	dump_lines(&dump, (uintptr_t)arena, lines, 2);
	char *first = emit("first", 0, spin, sizeof(spin) - 1);
	emit("nothing", 0, spin, 0);
	if (is("waiting"))
		wait_for_line();
	run("first", first, NULL, 100);
	char *moved = memcpy(arena + SLOT, first, sizeof(spin));
	stamp();
	dump_move(&dump, (uintptr_t)first, (uintptr_t)moved, sizeof(spin) - 1);
	run("second", emit("second", 0, spin, sizeof(spin) - 1), NULL, 150);
	run("first", moved, NULL, 100);
	run("third", emit("third", 1, spin, sizeof(spin) - 1), NULL, 50);
	if (is("cut"))
		dump_begin(&dump, 0, NULL, 0, 100);
}

// The child runs code whose address its parent has reused. They take turns: on one CPU, the kernel
// would pass the timer between them, and their shares would be left to chance.
static void fork_and_reuse(void)
{
	char *first = emit("first", 0, spin, sizeof(spin) - 1);
	int turn[2];
	char byte;

	if (pipe(turn))
		exit(1);
	if (!fork()) {
		fclose(dump.file);
		close(turn[1]);
		if (read(turn[0], &byte, 1))
			exit(1);
		run("first", first, NULL, 200);
		return;
	}
	run("second", emit("second", 0, spin, sizeof(spin) - 1), NULL, 100);
	close(turn[1]);
	wait(NULL);
}

int main(int argc, char **argv)
{
	situation = argv[argc - 1];
	int fd = is("memfd") ? memfd_create("code", 0) : -1;
	char name[64];

	if (fd >= 0 && ftruncate(fd, ARENA_SIZE))
		return 1;
	arena = mmap(NULL, ARENA_SIZE, PROT_READ | PROT_WRITE | PROT_EXEC,
		     fd >= 0 ? MAP_SHARED : MAP_PRIVATE | MAP_ANONYMOUS, fd, 0);
	snprintf(name, sizeof(name), "/tmp/perf-%d.map", getpid());
	if (is("calls-map")) {
		map = fopen(name, "w");
		printf("map %s\n", name);
	} else if (!is("calls-unnamed")) {
		open_dump();
	}
	if (is("calls-table")) {
		dump_unwinding(&dump, sizeof(opaque) - 1, 48, false);
		char *outer = emit("outer", 0, opaque, sizeof(opaque) - 1);
		run("outer", outer, emit("inner", 1, spin, sizeof(spin) - 1), 500);
	} else if (strstr(situation, "calls")) {
		char *outer = emit("outer", 0, repeat, sizeof(repeat) - 1);
		run("outer", outer, emit("inner", 1, brief, sizeof(brief) - 1), 500);
	} else if (is("fork")) {
		fork_and_reuse();
	} else {
		move_and_reuse();
	}
	return 0;
}
