#pragma once

#include <stddef.h>

// As qsort(), and several times as fast, for items that begin with a uint64_t that `compare`
// orders them by first.
void op_sort_by_key(void *items, size_t count, size_t size,
		    int (*compare)(const void *, const void *));
