#include "libop/base/alloc.h"

#include <stdio.h>
#include <string.h>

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
