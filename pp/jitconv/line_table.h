// A method's line table, decoded once so that it can be searched by halves.
#pragma once

#include "libop/base/vector.h"
#include "libop/session/code.h"

struct op_line_entry {
	uint32_t position;
	uint32_t line;
};

// The entries of many tables.
typedef OP_VECTOR(struct op_line_entry) op_line_pool;

struct op_line_table {
	size_t first; // in the pool
	size_t count; // 0 for a table that is unusual enough to be left to op_method_line()
};

struct op_line_table op_line_table_decode(op_line_pool *pool, const struct op_method *method);

// The same answer as op_method_line().
static inline uint32_t op_line_table_find(const op_line_pool *pool, struct op_line_table table,
					  const struct op_method *method, int32_t position)
{
	if (!table.count)
		return op_method_line(method, position);

	const struct op_line_entry *entry = pool->items + table.first;
	uint32_t wanted = OP_MAX(position, 0);

	for (size_t left = table.count; left > 1; left -= left / 2)
		entry += entry[left / 2].position <= wanted ? left / 2 : 0;
	return entry->position <= wanted ? entry->line : 0;
}
