// usage: mapped_jit STEP...
// Generates code and names it in /tmp/perf-PID.map, step by step. SLOT counts pages of code.
//   name:SLOT:NAME     writes a line           run:SLOT:NAME:MS  prints "timed NAME NANOSECONDS"
//   text:TEXT          appends this text       fill:LINES        names that much code elsewhere
//   memfd              maps the code anew      wait              waits for a line of input
//   fork               the child goes on       empty             truncates the map
//   exec               goes on as a new program, with its code at the same address
// Each process prints "pid PID" first.
#include <err.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "timed.h"

enum { SLOT = 4096, SLOTS = 8, REGION = SLOTS * SLOT };

extern const char __start_template[], __stop_template[];
static char *const code = (char *)0x2000000000;

__attribute__((section("template"), used)) static void spin(uint64_t value)
{
	for (int i = 0; i < 200000; i++) {
		value = value * 5 + 1;
		__asm__ volatile("" : "+r"(value));
	}
}

static size_t template_size(void)
{
	return (uintptr_t)__stop_template - (uintptr_t)__start_template;
}

static void generate(int fd)
{
	int flags = MAP_FIXED | (fd < 0 ? MAP_PRIVATE | MAP_ANONYMOUS : MAP_SHARED);

	if ((fd >= 0 && ftruncate(fd, REGION)) ||
	    mmap(code, REGION, PROT_READ | PROT_WRITE | PROT_EXEC, flags, fd, 0) == MAP_FAILED)
		err(1, "cannot map the code");
	for (size_t slot = 0; slot < SLOTS; slot++)
		memcpy(code + slot * SLOT, __start_template, template_size());
	__builtin___clear_cache(code, code + REGION);
}

static FILE *open_map(const char *mode)
{
	char path[64];

	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
	FILE *map = fopen(path, mode);
	if (!map)
		err(1, "%s", path);
	return map;
}

static void run(size_t slot, const char *name, uint64_t milliseconds)
{
	uint64_t start = thread_time();

	while (thread_time() - start < milliseconds * 1000000)
		((void (*)(uint64_t))(code + slot * SLOT))(start);
	printf("timed %s %llu\n", name, (unsigned long long)(thread_time() - start));
}

// Like a real code cache, it fills several regions in turn.
static void fill(FILE *map, size_t lines)
{
	for (size_t i = 0; i < lines; i++)
		fprintf(map, "%zx 30 JS:*filler%zu /srv/app/lib/module.js:%zu:1\n",
			0x3000000000 + (i % 16 << 32) + i / 16 * 64, i, i % 1000);
}

static bool write_step(const char *step)
{
	char name[64];
	size_t number;
	FILE *map;

	if (sscanf(step, "name:%zu:%63s", &number, name) == 2)
		fprintf(map = open_map("a"), "%p %zx %s\n", (void *)(code + number * SLOT),
			template_size(), name);
	else if (sscanf(step, "fill:%zu", &number) == 1)
		fill(map = open_map("a"), number);
	else if (!strncmp(step, "text:", 5))
		fputs(step + 5, map = open_map("a"));
	else if (!strcmp(step, "empty"))
		map = open_map("w");
	else
		return false;
	return !fclose(map);
}

static void go_on_in_child(void)
{
	int status;

	if (fork())
		exit(wait(&status) < 0 || status);
	printf("pid %d\n", getpid());
}

int main(int argc, char **argv)
{
	char name[64];
	size_t slot;
	size_t milliseconds;

	setlinebuf(stdout);
	printf("pid %d\n", getpid());
	generate(-1);
	for (int i = 1; i < argc; i++) {
		if (sscanf(argv[i], "run:%zu:%63[^:]:%zu", &slot, name, &milliseconds) == 3) {
			run(slot, name, milliseconds);
		} else if (!strcmp(argv[i], "memfd")) {
			generate(memfd_create("doublemapper", 0));
		} else if (!strcmp(argv[i], "wait")) {
			wait_for_line();
		} else if (!strcmp(argv[i], "fork")) {
			go_on_in_child();
		} else if (!strcmp(argv[i], "exec")) {
			argv[i] = argv[0];
			execv(argv[0], argv + i);
			err(1, "exec");
		} else if (!write_step(argv[i])) {
			errx(1, "cannot do '%s'", argv[i]);
		}
	}
	return 0;
}
