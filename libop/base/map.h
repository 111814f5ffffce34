// A hash table from a 64-bit key to a non-zero 64-bit value. All zeros is an empty map.
#pragma once

#include <stdbool.h>

#include "libop/base/hash.h"
#include "libop/base/alloc.h"

struct op_map_slot {
	uint64_t key;
	uint64_t value; // 0 marks a free slot
};

struct op_map {
	struct op_map_slot *slots;
	size_t capacity; // a power of two
	size_t count;
};

// Where key is, or would go. The map must have slots.
static inline struct op_map_slot *op_map_probe(const struct op_map *map, uint64_t key)
{
	size_t mask = map->capacity - 1;
	size_t at = op_hash_u64(key) & mask;

	while (map->slots[at].value && map->slots[at].key != key)
		at = (at + 1) & mask;
	return &map->slots[at];
}

// The key's value, or 0.
static inline uint64_t op_map_get(const struct op_map *map, uint64_t key)
{
	return map->count ? op_map_probe(map, key)->value : 0;
}

// Starts to fetch the key's slot from memory, for a lookup soon after.
static inline void op_map_prefetch(const struct op_map *map, uint64_t key)
{
	if (map->count)
		op_prefetch(&map->slots[op_hash_u64(key) & (map->capacity - 1)]);
}

// Sets the key's value. A value of 0 removes the key.
void op_map_put(struct op_map *map, uint64_t key, uint64_t value);
void op_map_cleanup(struct op_map *map);

static inline void *op_map_get_pointer(const struct op_map *map, uint64_t key)
{
	return (void *)(uintptr_t)op_map_get(map, key);
}

static inline void op_map_put_pointer(struct op_map *map, uint64_t key, const void *pointer)
{
	op_map_put(map, key, (uintptr_t)pointer);
}

static inline uint64_t op_pair(uint32_t high, uint32_t low)
{
	return (uint64_t)high << 32 | low;
}

// Loops with `slot` pointing at each entry, in no order. The body must not change the map.
#define op_map_each(slot, map)                                            \
	for (struct op_map_slot *slot = (map)->slots;                     \
	     (slot) && (slot) < (map)->slots + (map)->capacity; (slot)++) \
		if ((slot)->value)
