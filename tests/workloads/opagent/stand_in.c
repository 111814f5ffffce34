// Stands in for OProfile's libopagent: writes its dump, field by field. $STAND_IN_OWNER gives the
// dump to that user, and $STAND_IN_AGE moves its times back by that many seconds.
#include <assert.h>
#include <opagent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

static unsigned char record[4096];
static size_t used;

static void put(const void *data, size_t size)
{
	memcpy(record + used, data, size);
	used += size;
}

static void put_number(uint64_t value, size_t size)
{
	put(&value, size);
}

static void put_time(void)
{
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	put_number(now.tv_sec - atoi(getenv("STAND_IN_AGE") ?: "0"), 8);
}

static void put_hole(void)
{
	put_number(0xdeadbeef, 4);
}

static void begin(uint32_t type)
{
	put_number(type, 8);
	put_time();
}

static int finish(FILE *dump, size_t size_offset)
{
	put_number(0, -used % 8);
	memcpy(record + size_offset, &used, 4);
	fwrite(record, used, 1, dump);
	used = 0;
	return fflush(dump);
}

op_agent_t op_open_agent(void)
{
	char path[64];

	mkdir("/tmp/.oprofile", 0777);
	mkdir("/tmp/.oprofile/jitdump", 0777);
	snprintf(path, sizeof(path), "/tmp/.oprofile/jitdump/%d.dump", getpid());
	FILE *dump = fopen(path, "w");
	assert(dump);
	if (getenv("STAND_IN_OWNER"))
		assert(!fchown(fileno(dump), atoi(getenv("STAND_IN_OWNER")), -1));
	put("jItO", 4);
	put_number(1, 4);
	put_number(0, 4);
	put_number(0, 8);
	put_hole();
	put_time();
	put("elf64-x86-64", 13);
	finish(dump, 8);
	return dump;
}

int op_close_agent(op_agent_t handle)
{
	begin(2);
	return finish(handle, 4) | fclose(handle);
}

int op_write_native_code(op_agent_t handle, const char *name, uint64_t vma, const void *code,
			 unsigned int size)
{
	begin(0);
	put_number(vma, 8);
	put_number((uintptr_t)code, 8);
	put_number(size, 4);
	put_hole();
	put(name, strlen(name) + 1);
	put(code, size);
	return finish(handle, 4);
}

int op_write_debug_line_info(op_agent_t handle, const void *code, size_t count,
			     const struct debug_line_info *lines)
{
	begin(3);
	put_number((uintptr_t)code, 8);
	put_number(count, 4);
	put_hole();
	for (size_t i = 0; i < count; i++) {
		put_number(lines[i].vma, 8);
		put_number(lines[i].lineno, 4);
		put(lines[i].filename, strlen(lines[i].filename) + 1);
	}
	return finish(handle, 4);
}

int op_unload_native_code(op_agent_t handle, uint64_t vma)
{
	begin(1);
	put_number(vma, 8);
	return finish(handle, 4);
}

int op_major_version(void)
{
	return 1;
}

int op_minor_version(void)
{
	return 0;
}
