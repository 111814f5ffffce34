// usage: tiny_jit mprotect|memfd|huge|empty|unlogged|growing|cut
// Generates code and announces it in a jprof log, in ways that a JVM seldom does.
// Prints "timed NAME NANOSECONDS" for each run of the code.
#include <err.h>
#include <fcntl.h>
#include <glob.h>
#include <sys/mman.h>

#include "libop/base/clock.h"
#include "libop/base/io.h"
#include "libop/base/text.h"
#include "libop/jit/log_writer.h"
#include "timed.h"

enum { REGION = 2 << 20, ALL = PROT_READ | PROT_WRITE | PROT_EXEC };

extern const char __start_template[], __stop_template[];
static struct op_log_writer *writer;

__attribute__((section("template"), used)) static void spin(uint64_t value)
{
	for (int i = 0; i < 200000; i++) {
		value = value * 5 + 1;
		__asm__ volatile("" : "+r"(value));
	}
}

static uint32_t template_size(void)
{
	return (uintptr_t)__stop_template - (uintptr_t)__start_template;
}

static char *map(void *address, size_t size, int protection, int flags, int fd)
{
	char *memory = mmap(address, size, protection, flags, fd, 0);

	if (memory == MAP_FAILED)
		err(1, "mmap");
	return memory;
}

static void generate(char *code)
{
	memcpy(code, __start_template, template_size());
	__builtin___clear_cache(code, code + template_size());
}

static struct op_buffer load_chunk(const char *name, const char *code, uint32_t size)
{
	struct op_buffer chunk = { 0 };

	op_log_chunk_begin(&chunk);
	op_code_put(&chunk, &(struct op_code){ .time = op_now(),
					       .address = (uintptr_t)code,
					       .size = size,
					       .name = name,
					       .bytes = { (const uint8_t *)code, size } });
	return chunk;
}

static void announce(const char *name, const char *code, uint32_t size)
{
	op_auto(op_buffer) struct op_buffer chunk = load_chunk(name, code, size);

	if (!op_log_write_chunk(writer, &chunk))
		errx(1, "cannot log %s", name);
}

static void run(const char *name, const char *code, uint64_t duration)
{
	uint64_t start = thread_time();

	while (thread_time() - start < duration * OP_MILLISECOND)
		((void (*)(uint64_t))code)(start);
	printf("timed %s %llu\n", name, (unsigned long long)(thread_time() - start));
}

static void install_and_run(const char *name, char *code, uint64_t duration)
{
	generate(code);
	announce(name, code, template_size());
	run(name, code, duration);
}

// The kernel reports each change as a new mapping over the code that is already there.
static void protect_and_grow(char *code)
{
	install_and_run("first", code, 100);
	if (mprotect(code, REGION, PROT_READ | PROT_EXEC))
		err(1, "mprotect");
	run("first", code, 100);
	if (mprotect(code, REGION, ALL))
		err(1, "mprotect");
	map(code + REGION, REGION, ALL, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1);
	install_and_run("second", code + REGION, 100);
	run("first", code, 100);
}

static void run_from_memfd(void)
{
	int fd = memfd_create("code", 0);

	if (ftruncate(fd, REGION))
		err(1, "memfd");
	install_and_run("first", map(NULL, REGION, ALL, MAP_SHARED, fd) + 8192, 300);
}

static void run_unlogged(char *code)
{
	generate(code);
	run("unlogged", code, 300);
}

static void announce_nothings(char *code)
{
	generate(code);
	announce("nothing_lasting", code, template_size());
	op_log_write(writer, &(struct op_log_record){ .type = OP_RECORD_UNLOAD,
						      .time = op_now(),
						      .address = (uintptr_t)code });
	announce("nothing_before", code, 0);
	install_and_run("first", code, 150);
	announce("nothing_within", code + 8, 0);
	run("first", code, 150);
}

// Appends half of a chunk, and the other half only later, if at all.
static void write_in_halves(char *code, bool finish)
{
	char pattern[4096];
	glob_t logs;

	install_and_run("first", code, 100);
	snprintf(pattern, sizeof(pattern), "%s/*" OP_LOG_SUFFIX, getenv(OP_LOG_DIR_VARIABLE));
	if (glob(pattern, 0, NULL, &logs))
		errx(1, "no log matches %s", pattern);
	op_auto_close int fd = open(logs.gl_pathv[0], O_WRONLY | O_APPEND);
	globfree(&logs);

	generate(code + 4096);
	op_auto(op_buffer) struct op_buffer chunk =
		load_chunk("second", code + 4096, template_size());
	size_t half = chunk.size / 2;
	op_chunk_seal(chunk.data, chunk.size - OP_CHUNK_HEADER_SIZE, 0);
	if (!op_write_all(fd, chunk.data, half))
		err(1, "cannot append to the log");
	run("first", code, 1200);
	if (finish && op_write_all(fd, chunk.data + half, chunk.size - half))
		run("second", code + 4096, 300);
}

int main(int argc, char **argv)
{
	const char *mode = argc > 1 ? argv[1] : "";
	int anonymous = MAP_PRIVATE | MAP_ANONYMOUS;
	char *reserved = map(NULL, 2 * REGION, PROT_NONE, anonymous, -1);
	char *code = map(reserved, REGION, ALL, anonymous | MAP_FIXED, -1);

	writer = op_log_writer_open(&(struct op_log_options){ .writer_name = "tiny_jit" });
	if (!writer)
		errx(1, "cannot open a log");
	if (op_equal(mode, "mprotect"))
		protect_and_grow(code);
	else if (op_equal(mode, "memfd"))
		run_from_memfd();
	else if (op_equal(mode, "huge"))
		install_and_run("first", map(NULL, REGION, ALL, anonymous | MAP_HUGETLB, -1), 300);
	else if (op_equal(mode, "empty"))
		announce_nothings(code);
	else if (op_equal(mode, "unlogged"))
		run_unlogged(code);
	else
		write_in_halves(code, op_equal(mode, "growing"));
	return 0;
}
