// The `scopes` of a piece of code: which source each of its ranges came from.
//
// Ranges follow one another from offset 0. Each has a chain of (method, position), outermost
// first, stored as its difference from the previous chain. Needs libc alone.
#pragma once

#include "libop/session/names.h"

struct op_scope {
	uint32_t method; // an index into the code's `methods`
	int32_t position; // see op_method_line()
};

struct op_scope_range {
	uint32_t start; // offsets in the code
	uint32_t end; // exclusive
	uint32_t depth; // 0 if nothing is known about the range
	uint32_t shared; // when reading: how much of the chain equals the previous range's
	struct op_scope chain[OP_INLINE_LIMIT];
};

// Appends the range from `last->end` to `end`, and updates `last`, which starts as zeros.
// An empty or backward range is ignored. Past OP_INLINE_LIMIT, the innermost scopes are dropped.
void op_scopes_put(struct op_buffer *out, struct op_scope_range *last, uint32_t end,
		   const struct op_scope *chain, size_t depth);
// Steps `range`, which starts as zeros, to the next one. False at the end or on damage.
bool op_scopes_next(struct op_cursor *scopes, struct op_scope_range *range);
