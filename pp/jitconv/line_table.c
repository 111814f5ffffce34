#include "pp/jitconv/line_table.h"

struct op_line_table op_line_table_decode(op_line_pool *pool, const struct op_method *method)
{
	struct op_cursor lines = op_cursor_over(method->lines.data, method->lines.size);
	size_t first = pool->count;

	while (lines.left && !(method->flags & OP_METHOD_POSITIONS_ARE_LINES)) {
		uint32_t position = op_cursor_varint32(&lines);
		uint32_t line = op_cursor_varint32(&lines);

		if (lines.failed || !line ||
		    (pool->count > first && position <= op_vector_last(pool).position)) {
			pool->count = first;
			break;
		}
		op_vector_push(pool, (struct op_line_entry){ position, line });
	}
	return (struct op_line_table){ first, pool->count - first };
}
