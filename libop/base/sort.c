#include "libop/base/sort.h"

#include <stdint.h>
#include <string.h>

#include "libop/base/alloc.h"

enum { DIGIT_BITS = 11, DIGITS = 1 << DIGIT_BITS };

static uint64_t key_at(const char *items, size_t index, size_t size)
{
	uint64_t key;

	memcpy(&key, items + index * size, sizeof(key));
	return key;
}

static void sort_by_digit(const char *from, char *to, size_t count, size_t size, unsigned shift)
{
	size_t next[DIGITS + 1] = { 0 };

	for (size_t i = 0; i < count; i++)
		next[(key_at(from, i, size) >> shift) % DIGITS + 1]++;
	for (size_t digit = 1; digit < DIGITS; digit++)
		next[digit] += next[digit - 1];
	for (size_t i = 0; i < count; i++)
		memcpy(to + size * next[(key_at(from, i, size) >> shift) % DIGITS]++,
		       from + i * size, size);
}

void op_sort_by_key(void *items, size_t count, size_t size,
		    int (*compare)(const void *, const void *))
{
	op_auto_free char *spare = op_resize(NULL, count, size);
	char *sorted = items;
	uint64_t varying = 0;

	for (size_t i = 1; i < count; i++)
		varying |= key_at(items, i, size) ^ key_at(items, 0, size);
	for (unsigned shift = varying ? __builtin_ctzll(varying) : 64;
	     shift < 64 && varying >> shift; shift += DIGIT_BITS) {
		char *target = sorted == items ? spare : items;

		sort_by_digit(sorted, target, count, size, shift);
		sorted = target;
	}
	if (sorted != items)
		memcpy(items, sorted, count * size);
	for (size_t start = 0, end = 0; start < count; start = end) {
		while (end < count && key_at(items, end, size) == key_at(items, start, size))
			end++;
		if (end - start > 1)
			qsort((char *)items + start * size, end - start, size, compare);
	}
}
