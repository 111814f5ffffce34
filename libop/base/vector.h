// Typed growable arrays. All zeros is an empty vector. Growth moves the items.
#pragma once

#include <stdint.h>
#include <string.h>

#include "libop/base/alloc.h"

#define OP_VECTOR(type)          \
	struct {                 \
		type *items;     \
		size_t count;    \
		size_t capacity; \
	}

typedef OP_VECTOR(uint32_t) op_u32_vector;
typedef OP_VECTOR(uint64_t) op_u64_vector;

static inline __attribute__((returns_nonnull)) void *
op_vector_with_room(void *items, size_t *capacity, size_t wanted, size_t item_size)
{
	if (items && wanted <= *capacity)
		return items;
	*capacity = OP_MAX(wanted, *capacity + *capacity / 2 + 4);
	return op_resize(items, *capacity, item_size);
}

#define op_vector_reserve(vector, wanted)                                                      \
	((vector)->items = op_vector_with_room((vector)->items, &(vector)->capacity, (wanted), \
					       sizeof(__typeof__(*(vector)->items))))

// Appends a value and gives its index.
#define op_vector_push(vector, ...)                                   \
	({                                                            \
		__typeof__(*(vector)->items) pushed_ = (__VA_ARGS__); \
		op_vector_reserve(vector, (vector)->count + 1);       \
		(vector)->items[(vector)->count] = pushed_;           \
		(vector)->count++;                                    \
	})

// Adds zeroed items until there are at least `wanted`.
#define op_vector_extend(vector, wanted)                                      \
	do {                                                                  \
		size_t wanted_ = (wanted);                                    \
		if (wanted_ > (vector)->count) {                              \
			op_vector_reserve(vector, wanted_);                   \
			memset((vector)->items + (vector)->count, 0,          \
			       (wanted_ - (vector)->count) *                  \
				       sizeof(__typeof__(*(vector)->items))); \
			(vector)->count = wanted_;                            \
		}                                                             \
	} while (0)

#define op_vector_last(vector) ((vector)->items[(vector)->count - 1])

// Loops with `item` pointing at each element. The body must not grow the vector.
#define op_vector_each(item, vector)                               \
	for (__typeof__(*(vector)->items) *item = (vector)->items; \
	     (item) && (item) < (vector)->items + (vector)->count; (item)++)

#define op_vector_sort(vector, compare)                                       \
	do {                                                                  \
		if ((vector)->count > 1)                                      \
			qsort((vector)->items, (vector)->count,               \
			      sizeof(__typeof__(*(vector)->items)), compare); \
	} while (0)

// Frees any vector, and leaves it empty. Also the clean-up behind op_auto(op_vector).
static inline void op_vector_cleanup(void *vector)
{
	void *items;

	memcpy(&items, vector, sizeof(items));
	free(items);
	memset(vector, 0, sizeof(OP_VECTOR(char)));
}

// A vector that owns its strings.
typedef OP_VECTOR(char *) op_strings;

static inline void op_strings_cleanup(op_strings *strings)
{
	op_vector_each(string, strings)
		free(*string);
	op_vector_cleanup(strings);
}
