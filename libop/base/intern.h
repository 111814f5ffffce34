// Gives each distinct byte string a dense id, from 1 up, and keeps one copy at a stable address.
// All zeros is an empty table. A struct used as a key must have no padding.
#pragma once

#include "libop/base/vector.h"

struct op_intern_entry {
	const char *data; // 8-byte aligned, and followed by a NUL
	uint32_t size;
	uint32_t hash;
};

// The hash is here too, so that a probe reads only the entry that it is after.
struct op_intern_slot {
	uint32_t id; // 0 marks a free slot
	uint32_t hash;
};

struct op_intern {
	OP_VECTOR(struct op_intern_entry) entries; // id - 1
	OP_VECTOR(struct op_intern_slot) slots;
	op_strings blocks;
	char *spare;
	size_t spare_size;
};

// A new key gets the id op_intern_count() + 1, which lets callers keep a vector alongside.
uint32_t op_intern_add(struct op_intern *table, const void *key, size_t size);
// The key's id, or 0.
uint32_t op_intern_find(const struct op_intern *table, const void *key, size_t size);
void op_intern_cleanup(struct op_intern *table);

static inline size_t op_intern_count(const struct op_intern *table)
{
	return table->entries.count;
}

// The stored key. Id 0 gives "".
static inline const void *op_intern_get(const struct op_intern *table, uint32_t id)
{
	return id ? table->entries.items[id - 1].data : "";
}

// The table's copy of a string. Equal strings get equal pointers.
static inline const char *op_intern_string(struct op_intern *table, const char *text)
{
	return op_intern_get(table, op_intern_add(table, text, strlen(text)));
}
