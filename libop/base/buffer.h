// A growable byte buffer that writes what struct op_cursor reads. All zeros is an empty buffer.
//
// It needs libc alone and never aborts: when memory runs out it ignores further writes and sets
// `failed`, so a writer checks once, at the end.
#pragma once

#include "libop/base/alloc.h"
#include "libop/base/cursor.h"

struct op_buffer {
	uint8_t *data;
	size_t size;
	size_t capacity;
	bool failed;
};

bool op_buffer_grow(struct op_buffer *buffer, size_t extra);
void op_buffer_cleanup(struct op_buffer *buffer);

// Room for `extra` bytes after the end, or NULL. The caller adds what it used to `size`.
static inline uint8_t *op_buffer_room(struct op_buffer *buffer, size_t extra)
{
	if (buffer->failed ||
	    (extra >= buffer->capacity - buffer->size && !op_buffer_grow(buffer, extra)))
		return NULL;
	return buffer->data + buffer->size;
}

static inline void op_buffer_clear(struct op_buffer *buffer)
{
	buffer->size = 0;
	buffer->failed = false;
}

static inline struct op_bytes op_buffer_bytes(const struct op_buffer *buffer)
{
	return (struct op_bytes){ buffer->data, buffer->size };
}

static inline void op_buffer_add(struct op_buffer *buffer, const void *data, size_t size)
{
	uint8_t *room = size ? op_buffer_room(buffer, size) : NULL;

	if (room) {
		memcpy(room, data, size);
		buffer->size += size;
	}
}

// The low `size` bytes of a number.
static inline void op_buffer_fixed(struct op_buffer *buffer, uint64_t value, size_t size)
{
	op_buffer_add(buffer, &value, size);
}

static inline void op_buffer_varint(struct op_buffer *buffer, uint64_t value)
{
	uint8_t *room = op_buffer_room(buffer, 10);

	if (!room)
		return;
	for (; value >= 0x80; value >>= 7)
		*room++ = (uint8_t)value | 0x80;
	*room++ = value;
	buffer->size = room - buffer->data;
}

static inline void op_buffer_zigzag(struct op_buffer *buffer, int64_t value)
{
	op_buffer_varint(buffer, (uint64_t)value << 1 ^ (uint64_t)(value >> 63));
}

static inline void op_buffer_blob(struct op_buffer *buffer, struct op_bytes bytes)
{
	op_buffer_varint(buffer, bytes.size);
	op_buffer_add(buffer, bytes.data, bytes.size);
}

// A string with its NUL. NULL counts as "".
static inline void op_buffer_string(struct op_buffer *buffer, const char *text)
{
	op_buffer_add(buffer, text ? text : "", text ? strlen(text) + 1 : 1);
}

// For building text: these add no NUL.
static inline void op_buffer_text(struct op_buffer *buffer, const char *text)
{
	op_buffer_add(buffer, text, strlen(text));
}

void op_buffer_printf(struct op_buffer *buffer, const char *format, ...) OP_PRINTF(2, 3);
// The contents as a C string, valid until the next write. "" after a failure.
const char *op_buffer_as_text(struct op_buffer *buffer);
