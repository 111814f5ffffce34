#include "libop/session/scopes.h"

void op_scopes_put(struct op_buffer *out, struct op_scope_range *last, uint32_t end,
		   const struct op_scope *chain, size_t depth)
{
	uint32_t shared = 0;

	if (end <= last->end)
		return;
	depth = OP_MIN(depth, OP_INLINE_LIMIT);
	while (shared < OP_MIN(depth, last->depth) &&
	       !memcmp(&chain[shared], &last->chain[shared], sizeof(*chain)))
		shared++;
	op_buffer_varint(out, end - last->end);
	op_buffer_varint(out, shared);
	op_buffer_varint(out, depth - shared);
	for (size_t i = shared; i < depth; i++) {
		op_buffer_varint(out, chain[i].method);
		op_buffer_zigzag(out, chain[i].position);
		last->chain[i] = chain[i];
	}
	last->start = last->end;
	last->end = end;
	last->depth = depth;
}

bool op_scopes_next(struct op_cursor *scopes, struct op_scope_range *range)
{
	if (!scopes->left)
		return false;
	range->start = range->end;
	range->end += op_cursor_bounded(scopes, UINT32_MAX - range->start);
	range->shared = op_cursor_bounded(scopes, range->depth);
	range->depth = range->shared + op_cursor_bounded(scopes, OP_INLINE_LIMIT - range->shared);
	for (uint32_t i = range->shared; i < range->depth; i++) {
		range->chain[i].method = op_cursor_varint32(scopes);
		range->chain[i].position = (int32_t)op_cursor_zigzag(scopes);
	}
	return !scopes->failed;
}
