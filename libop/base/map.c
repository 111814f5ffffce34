#include "libop/base/map.h"

#include "libop/base/alloc.h"

static void grow(struct op_map *map)
{
	struct op_map old = *map;

	map->capacity = old.capacity ? old.capacity * 2 : 8;
	map->slots = op_alloc_table(map->capacity, sizeof(*map->slots));
	op_map_each(slot, &old)
		*op_map_probe(map, slot->key) = *slot;
	free(old.slots);
}

// Closes the hole by moving later entries back, so that lookups need no tombstones.
static void erase(struct op_map *map, size_t hole)
{
	size_t mask = map->capacity - 1;

	for (size_t at = (hole + 1) & mask; map->slots[at].value; at = (at + 1) & mask) {
		size_t home = op_hash_u64(map->slots[at].key) & mask;

		if (((at - home) & mask) >= ((at - hole) & mask)) {
			map->slots[hole] = map->slots[at];
			hole = at;
		}
	}
	map->slots[hole].value = 0;
	map->count--;
}

void op_map_put(struct op_map *map, uint64_t key, uint64_t value)
{
	if (!value) {
		if (op_map_get(map, key))
			erase(map, op_map_probe(map, key) - map->slots);
		return;
	}
	if (map->count >= map->capacity / 4 * 3)
		grow(map);
	struct op_map_slot *slot = op_map_probe(map, key);
	map->count += !slot->value;
	*slot = (struct op_map_slot){ key, value };
}

void op_map_cleanup(struct op_map *map)
{
	free(map->slots);
	*map = (struct op_map){ 0 };
}
