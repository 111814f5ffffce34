// usage: jvmpi_host LIBRARY OPTIONS
// Plays a JVM that has JVMPI: loads the agent, and runs one method after another at one address.
// Prints "timed NAME NANOSECONDS" for each. It shares no declarations with the agent, and builds
// its events word by word, as a 64-bit little-endian JVM lays them out.
#include <dlfcn.h>
#include <err.h>
#include <stdbool.h>
#include <string.h>
#include <sys/mman.h>

#include "timed.h"

#define WORD(pointer) ((uintptr_t)(pointer))
#define INTS(first, second) ((uint32_t)(first) | (uint64_t)(second) << 32)
#define SEND(type, ...) send_event((uint64_t[12]){ type, 0, __VA_ARGS__ })

enum { CODE_LOAD = 7, CODE_UNLOAD = 8, CLASS_LOAD = 42, CLASS_UNLOAD = 43, SHUTDOWN = 47 };
enum { REQUESTED = 0x10000000, EARLY_CLASS = 900, EARLY_METHOD = 901 };
enum { NOTIFY = 1, ENABLE, REQUEST = 4, DISABLE_GC = 21, ENABLE_GC, METHOD_CLASS = 25, SLOTS };

extern const char __start_template[], __stop_template[];
static void *table[SLOTS];
static bool enabled[64];
static int gc_locks;
static char *code;

__attribute__((section("template"), used)) static void count_down(long left)
{
	while (left--)
		__asm__ volatile("" : "+r"(left));
}

static void send_event(uint64_t *event)
{
	if (event[0] & REQUESTED || enabled[event[0]])
		((void (*)(void *))table[NOTIFY])(event);
}

static void load_class(int type, uint64_t id, const char *name, const char *source, uint64_t method,
		       const char *method_name)
{
	uint64_t methods[] = { WORD("<init>"),	  WORD("()V"),	INTS(1, 1),  method + 50,
			       WORD(method_name), WORD("(J)V"), INTS(5, 50), method };

	SEND(type, WORD(name), WORD(source), INTS(0, 2), WORD(methods), 0, 0, 0, 0, id);
}

static int enable(int type)
{
	enabled[type] = true;
	return 0;
}

static int request(int type, uint64_t class)
{
	if (type != CLASS_LOAD || class != EARLY_CLASS || !gc_locks)
		errx(1, "a bad request");
	load_class(CLASS_LOAD | REQUESTED, class, "Early", NULL, EARLY_METHOD, "third");
	return 0;
}

static void disable_gc(void)
{
	gc_locks++;
}

static void enable_gc(void)
{
	gc_locks--;
}

static uint64_t method_class(uint64_t method)
{
	return method == EARLY_METHOD ? EARLY_CLASS : 0;
}

static int get_env(void *vm, void **env, int version)
{
	(void)vm;
	*env = version == 0x10000001 ? table : NULL;
	return *env ? 0 : -3;
}

static void compile(uint64_t method, char *address, const uint64_t *lines, int line_count)
{
	size_t size = WORD(__stop_template) - WORD(__start_template);

	memcpy(address, __start_template, size);
	__builtin___clear_cache(address, address + size);
	SEND(CODE_LOAD, method, WORD(address), INTS(size, line_count), WORD(lines));
}

static void run(const char *name, uint64_t milliseconds)
{
	uint64_t start = thread_time();

	while (thread_time() - start < milliseconds * 1000000)
		((void (*)(long))code)(500000);
	printf("timed %s %llu\n", name, (unsigned long long)(thread_time() - start));
}

static void load_agent(const char *path, char *options)
{
	static void *functions[8] = { [6] = get_env };
	static void *vm = functions;
	void *library = dlopen(path, RTLD_NOW);
	int (*on_load)(void *, char *, void *) = library ? dlsym(library, "JVM_OnLoad") : NULL;

	table[ENABLE] = enable;
	table[REQUEST] = request;
	table[DISABLE_GC] = disable_gc;
	table[ENABLE_GC] = enable_gc;
	table[METHOD_CLASS] = method_class;
	if (!on_load || on_load(&vm, options, NULL))
		errx(1, "cannot load %s", path);
}

int main(int argc, char **argv)
{
	// Out of order, and with an entry past the end. The loop lies after the first byte.
	const uint64_t lines[] = { INTS(1, 12), INTS(4000, 13), INTS(0, 11) };

	code = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1,
		    0);
	if (argc != 3 || code == MAP_FAILED)
		errx(1, "usage: jvmpi_host LIBRARY OPTIONS");
	load_agent(argv[1], argv[2]);

	load_class(CLASS_LOAD, 100, "old.pkg.Alpha", "Alpha.java", 101, "first");
	compile(101, code, lines, 3);
	run("first", 200);
	SEND(CODE_UNLOAD, 101);
	SEND(CLASS_UNLOAD, 100);
	compile(101, code, NULL, 0);
	run("unnamed", 100);

	// The ids are used again. Of two compilations, the later one is unloaded.
	load_class(CLASS_LOAD, 100, "old/pkg/Beta", "Beta.java", 101, "second");
	compile(101, code, NULL, 0);
	compile(101, code + 2048, NULL, 0);
	SEND(CODE_UNLOAD, 101);
	run("second", 300);

	compile(EARLY_METHOD, code, NULL, 0);
	run("third", 150);
	// Last, since a load also claims the nameless samples that came just before it.
	SEND(CODE_UNLOAD, EARLY_METHOD);
	run("unloaded", 100);
	SEND(SHUTDOWN, 0);
	return gc_locks;
}
