// Made-up code files, shaped like HotSpot's, whose every line can be predicted.
#pragma once

#include <stdio.h>

#include "libop/session/code.h"
#include "libop/session/scopes.h"
#include "tests/random.h"

enum { SYNTHETIC_LINES = 24, SYNTHETIC_FILES = 50, SYNTHETIC_DEPTH = 12 };

struct synthetic_shape {
	uint32_t size; // of each piece of code
	uint32_t range_size; // the largest; they average half of it
	uint32_t methods_used; // by each piece
	uint32_t method_count; // in the file
};

static inline uint32_t synthetic_line(uint64_t method, int32_t position)
{
	return method % 1000 * 100 + 1 + position / 4;
}

static inline void synthetic_method(struct op_buffer *out, unsigned id)
{
	op_auto(op_buffer) struct op_buffer lines = { 0 };
	op_auto_free char *name = op_format("Lpkg/C%u;m%u(I)V", id % SYNTHETIC_FILES, id);
	op_auto_free char *file = op_format("pkg/C%u.java", id % SYNTHETIC_FILES);

	for (int32_t position = 0; position < SYNTHETIC_LINES * 4; position += 4) {
		op_buffer_varint(&lines, position);
		op_buffer_varint(&lines, synthetic_line(id, position));
	}
	op_method_put(out, &(struct op_method){ id, name, file, 0, op_buffer_bytes(&lines) });
}

// Each chain keeps most of the one before it.
static inline void synthetic_scopes(struct op_buffer *out, const struct synthetic_shape *shape,
				    uint64_t *random)
{
	struct op_scope chain[SYNTHETIC_DEPTH] = { 0 };
	struct op_scope_range last = { 0 };
	uint32_t depth = 1;

	while (last.end < shape->size) {
		uint32_t end = last.end + 1 + random_below(random, shape->range_size);
		uint32_t kept = depth - random_below(random, OP_MIN(depth, 3));
		uint32_t wanted = kept + random_below(random, 4);

		depth = OP_MIN(wanted, OP_MIN(shape->methods_used, SYNTHETIC_DEPTH));
		for (uint32_t i = kept - 1; i < depth; i++) {
			if (i >= kept)
				chain[i].method = random_below(random, shape->methods_used);
			chain[i].position = (int32_t)random_below(random, SYNTHETIC_LINES * 4UL);
		}
		op_scopes_put(out, &last, OP_MIN(end, shape->size), chain, depth);
	}
}

// Completes `code`, which has its id, time and address, and appends it. Its bytes repeat its id.
static inline void synthetic_code(struct op_buffer *out, struct op_code code,
				  const struct synthetic_shape *shape, uint64_t *random)
{
	op_auto(op_buffer) struct op_buffer methods = { 0 };
	op_auto(op_buffer) struct op_buffer scopes = { 0 };
	op_auto_free uint8_t *bytes = op_alloc(shape->size, 1);
	op_auto_free char *name = op_format("Lpkg/Code;c%u()V", (unsigned)code.id);

	memset(bytes, (uint8_t)code.id, shape->size);
	for (uint32_t i = 0; i < shape->methods_used; i++)
		op_buffer_varint(&methods, 1 + random_below(random, shape->method_count));
	synthetic_scopes(&scopes, shape, random);
	code.name = name;
	code.size = shape->size;
	code.bytes = (struct op_bytes){ bytes, shape->size };
	code.methods = op_buffer_bytes(&methods);
	code.scopes = op_buffer_bytes(&scopes);
	op_code_put(out, &code);
}
