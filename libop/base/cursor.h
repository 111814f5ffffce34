// The one place where input is bounds-checked.
//
// A read past the end gives zero or "", empties the cursor and sets `failed`, which stays set.
// So a parser reads all its fields and checks once. Numbers are little-endian.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "only little-endian CPUs are supported");

// Bytes that someone else owns.
struct op_bytes {
	const uint8_t *data;
	size_t size;
};

struct op_cursor {
	const uint8_t *at;
	size_t left;
	bool failed;
};

static inline struct op_cursor op_cursor_over(const void *data, size_t size)
{
	return (struct op_cursor){ .at = data, .left = size };
}

static inline void op_cursor_fail(struct op_cursor *cursor)
{
	cursor->left = 0;
	cursor->failed = true;
}

// The next `size` bytes; none on failure.
static inline struct op_bytes op_cursor_take(struct op_cursor *cursor, uint64_t size)
{
	struct op_bytes bytes = { cursor->at, size };

	if (size > cursor->left) {
		op_cursor_fail(cursor);
		bytes.size = 0;
	} else if (size) {
		cursor->at += size;
		cursor->left -= size;
	}
	return bytes;
}

// A cursor over the next `size` bytes, so that a bad field cannot reach the next record.
static inline struct op_cursor op_cursor_split(struct op_cursor *cursor, uint64_t size)
{
	struct op_bytes bytes = op_cursor_take(cursor, size);

	return (struct op_cursor){ bytes.data, bytes.size, cursor->failed };
}

// An unsigned number of 1 to 8 bytes.
static inline uint64_t op_cursor_fixed(struct op_cursor *cursor, size_t size)
{
	struct op_bytes bytes = op_cursor_take(cursor, size);
	uint64_t value = 0;

	if (bytes.size)
		memcpy(&value, bytes.data, size);
	return value;
}

static inline uint8_t op_cursor_u8(struct op_cursor *cursor)
{
	return op_cursor_fixed(cursor, 1);
}

static inline uint16_t op_cursor_u16(struct op_cursor *cursor)
{
	return op_cursor_fixed(cursor, 2);
}

static inline uint32_t op_cursor_u32(struct op_cursor *cursor)
{
	return op_cursor_fixed(cursor, 4);
}

static inline uint64_t op_cursor_u64(struct op_cursor *cursor)
{
	return op_cursor_fixed(cursor, 8);
}

// Unsigned LEB128.
static inline uint64_t op_cursor_varint(struct op_cursor *cursor)
{
	uint64_t value = 0;

	for (unsigned shift = 0; shift < 64 && cursor->left; shift += 7) {
		uint8_t byte = *cursor->at++;

		cursor->left--;
		value |= (uint64_t)(byte & 0x7f) << shift;
		if (byte < 0x80)
			return value;
	}
	op_cursor_fail(cursor);
	return 0;
}

// A varint that fails above `limit`.
static inline uint64_t op_cursor_bounded(struct op_cursor *cursor, uint64_t limit)
{
	uint64_t value = op_cursor_varint(cursor);

	if (value <= limit)
		return value;
	op_cursor_fail(cursor);
	return 0;
}

static inline uint32_t op_cursor_varint32(struct op_cursor *cursor)
{
	return op_cursor_bounded(cursor, UINT32_MAX);
}

// A signed varint: 0, -1, 1, -2 are stored as 0, 1, 2, 3.
static inline int64_t op_cursor_zigzag(struct op_cursor *cursor)
{
	uint64_t value = op_cursor_varint(cursor);

	return (int64_t)((value >> 1) ^ -(value & 1));
}

// A varint size, then that many bytes.
static inline struct op_bytes op_cursor_blob(struct op_cursor *cursor)
{
	return op_cursor_take(cursor, op_cursor_varint(cursor));
}

// A NUL-terminated string, in place.
static inline const char *op_cursor_string(struct op_cursor *cursor)
{
	const uint8_t *end = cursor->left ? memchr(cursor->at, 0, cursor->left) : NULL;

	if (!end) {
		op_cursor_fail(cursor);
		return "";
	}
	return (const char *)op_cursor_take(cursor, end - cursor->at + 1).data;
}
