#include "libop/base/intern.h"

#include "libop/base/hash.h"

enum { FIRST_BLOCK_SIZE = 256, BLOCK_DOUBLINGS = 10 };

static struct op_intern_slot *probe(const struct op_intern *table, const void *key, size_t size,
				    uint32_t hash)
{
	size_t mask = table->slots.count - 1;

	for (size_t at = hash & mask;; at = (at + 1) & mask) {
		struct op_intern_slot *slot = &table->slots.items[at];

		if (!slot->id)
			return slot;
		if (slot->hash != hash)
			continue;
		const struct op_intern_entry *entry = &table->entries.items[slot->id - 1];
		if (entry->size == size && (!size || !memcmp(entry->data, key, size)))
			return slot;
	}
}

static void grow(struct op_intern *table)
{
	size_t count = table->slots.count ? table->slots.count * 2 : 16;

	op_vector_cleanup(&table->slots);
	op_vector_extend(&table->slots, count);
	for (size_t i = 0; i < table->entries.count; i++) {
		size_t at = table->entries.items[i].hash & (count - 1);

		while (table->slots.items[at].id)
			at = (at + 1) & (count - 1);
		table->slots.items[at] =
			(struct op_intern_slot){ i + 1, table->entries.items[i].hash };
	}
}

static const char *store(struct op_intern *table, const void *key, size_t size)
{
	size_t room = (size + 8) & ~(size_t)7;

	if (!table->spare || room > table->spare_size) {
		size_t usual = (size_t)FIRST_BLOCK_SIZE
			       << OP_MIN(table->blocks.count, BLOCK_DOUBLINGS);

		table->spare_size = OP_MAX(room, usual);
		table->spare = op_alloc(table->spare_size, 1);
		op_vector_push(&table->blocks, table->spare);
	}
	char *copy = table->spare;
	table->spare += room;
	table->spare_size -= room;
	return size ? memcpy(copy, key, size) : copy;
}

uint32_t op_intern_add(struct op_intern *table, const void *key, size_t size)
{
	uint32_t hash = op_hash(key, size);

	if (table->entries.count >= table->slots.count / 2)
		grow(table);
	struct op_intern_slot *slot = probe(table, key, size, hash);
	if (!slot->id) {
		struct op_intern_entry entry = { store(table, key, size), size, hash };

		*slot = (struct op_intern_slot){ op_vector_push(&table->entries, entry) + 1, hash };
	}
	return slot->id;
}

uint32_t op_intern_find(const struct op_intern *table, const void *key, size_t size)
{
	return table->entries.count ? probe(table, key, size, op_hash(key, size))->id : 0;
}

void op_intern_cleanup(struct op_intern *table)
{
	op_vector_cleanup(&table->entries);
	op_vector_cleanup(&table->slots);
	op_strings_cleanup(&table->blocks);
	*table = (struct op_intern){ 0 };
}
