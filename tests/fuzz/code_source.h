// Checks that the fuzz targets of JIT logs share.
#pragma once

#include "libop/jit/source.h"
#include "libop/session/scopes.h"
#include "tests/fuzz/fuzz.h"

// Fetches the code of a load, and checks that it is consistent. False if the source has none.
static inline bool fuzz_check_code(struct op_code_source *source, const struct op_code_event *event,
				   struct op_code *code)
{
	struct op_scope_range range = { 0 };
	struct op_method method;
	size_t methods = 0;

	if (!source->type->code(source, event->cookie, code))
		return false;
	FUZZ_CHECK(code->address == event->address && code->size == event->size && code->size);
	FUZZ_CHECK(!code->bytes.size || code->bytes.size == code->size);
	for (struct op_cursor ids = op_cursor_over(code->methods.data, code->methods.size);
	     ids.left; methods++)
		FUZZ_CHECK(source->type->method(source, op_cursor_varint(&ids), &method));
	struct op_cursor scopes = op_cursor_over(code->scopes.data, code->scopes.size);
	while (op_scopes_next(&scopes, &range))
		FUZZ_CHECK(range.end <= code->size &&
			   (!range.depth || range.chain[0].method < methods));
	FUZZ_CHECK(!scopes.failed);
	return true;
}
