#include "libop/base/alloc.h"

#include <stdio.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { HUGE_PAGE_SIZE = 2 << 20 };

static void (*out_of_memory_handler)(void);

void op_on_out_of_memory(void (*handler)(void))
{
	out_of_memory_handler = handler;
}

void op_out_of_memory(void)
{
	if (out_of_memory_handler)
		out_of_memory_handler();
	abort();
}

static void *checked(void *memory)
{
	if (!memory)
		op_out_of_memory();
	return memory;
}

void op_prefer_huge_pages(void *memory, size_t size)
{
	if (memory && size >= HUGE_PAGE_SIZE)
		madvise((char *)memory - (uintptr_t)memory % getpagesize(), size, MADV_HUGEPAGE);
}

void *op_alloc_table(size_t count, size_t size)
{
	size_t bytes;
	void *table;

	if (__builtin_mul_overflow(count, size, &bytes) || bytes < HUGE_PAGE_SIZE)
		return op_alloc(count, size);
	if (posix_memalign(&table, HUGE_PAGE_SIZE, bytes))
		op_out_of_memory();
	op_prefer_huge_pages(table, bytes);
	return memset(table, 0, bytes);
}

void *op_alloc(size_t count, size_t size)
{
	return checked(calloc(count ? count : 1, size ? size : 1));
}

void *op_resize(void *memory, size_t count, size_t size)
{
	return checked(reallocarray(memory, count ? count : 1, size ? size : 1));
}

void *op_memdup(const void *data, size_t size)
{
	void *copy = op_resize(NULL, size, 1);

	return size ? memcpy(copy, data, size) : copy;
}

char *op_strdup(const char *text)
{
	return checked(strdup(text));
}

char *op_strndup(const char *text, size_t length)
{
	return checked(strndup(text, length));
}

char *op_vformat(const char *format, va_list args)
{
	char *text;

	if (vasprintf(&text, format, args) < 0)
		op_out_of_memory();
	return text;
}

char *op_format(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	char *text = op_vformat(format, args);
	va_end(args);
	return text;
}
