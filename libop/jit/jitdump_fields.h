// The fields of a jitdump, which are in their writer's byte order.
#pragma once

#include "libop/base/cursor.h"

struct op_jitdump_writer {
	bool swapped;
	bool is_v8;
};

static inline uint32_t op_jitdump_u32(struct op_jitdump_writer writer, struct op_cursor *fields)
{
	uint32_t value = op_cursor_u32(fields);

	return writer.swapped ? __builtin_bswap32(value) : value;
}

static inline uint64_t op_jitdump_u64(struct op_jitdump_writer writer, struct op_cursor *fields)
{
	uint64_t value = op_cursor_u64(fields);

	return writer.swapped ? __builtin_bswap64(value) : value;
}
