#include "libop/jit/line_table.h"

#include "libop/session/scopes.h"

// A method that is not among this many at the start of the list is listed again.
enum { REMEMBERED_METHODS = 64 };

struct method_list {
	struct op_buffer *ids;
	uint32_t count;
	uint64_t first[REMEMBERED_METHODS];
};

static uint32_t index_of(struct method_list *list, uint64_t method)
{
	for (uint32_t i = 0; i < OP_MIN(list->count, REMEMBERED_METHODS); i++)
		if (list->first[i] == method)
			return i;
	if (list->count < REMEMBERED_METHODS)
		list->first[list->count] = method;
	op_buffer_varint(list->ids, method);
	return list->count++;
}

static int by_address(const void *left, const void *right)
{
	const struct op_line_entry *a = left;
	const struct op_line_entry *b = right;

	return OP_COMPARE(a->address, b->address) ?: OP_COMPARE(a->line, b->line);
}

void op_line_table_build(const struct op_code *code, struct op_line_entry *entries, size_t count,
			 struct op_buffer *methods, struct op_buffer *scopes)
{
	struct method_list list = { .ids = methods };
	struct op_scope_range last = { 0 };
	struct op_scope scope = { 0 };
	size_t depth = 0;

	op_buffer_clear(methods);
	op_buffer_clear(scopes);
	if (count)
		qsort(entries, count, sizeof(*entries), by_address);
	for (size_t i = 0; i < count; i++) {
		uint64_t offset = entries[i].address - code->address;

		if (offset >= code->size)
			continue;
		op_scopes_put(scopes, &last, offset, &scope, depth);
		depth = entries[i].method && entries[i].line && entries[i].line <= INT32_MAX;
		if (depth)
			scope = (struct op_scope){ index_of(&list, entries[i].method),
						   (int32_t)entries[i].line };
	}
	if (depth)
		op_scopes_put(scopes, &last, code->size, &scope, depth);
}
