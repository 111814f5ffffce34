#include "libop/base/buffer.h"

#include <stdio.h>

bool op_buffer_grow(struct op_buffer *buffer, size_t extra)
{
	size_t capacity = OP_MAX(buffer->size + extra + 1, buffer->capacity * 2 + 32);
	uint8_t *data = extra < SIZE_MAX / 4 ? realloc(buffer->data, capacity) : NULL;

	if (!data) {
		buffer->failed = true;
		return false;
	}
	buffer->data = data;
	buffer->capacity = capacity;
	return true;
}

void op_buffer_cleanup(struct op_buffer *buffer)
{
	free(buffer->data);
	*buffer = (struct op_buffer){ 0 };
}

void op_buffer_printf(struct op_buffer *buffer, const char *format, ...)
{
	size_t wanted = 64;
	char *room;

	while ((room = (char *)op_buffer_room(buffer, wanted))) {
		size_t available = buffer->capacity - buffer->size;
		va_list args;

		va_start(args, format);
		int length = vsnprintf(room, available, format, args);
		va_end(args);
		if (length < 0) {
			buffer->failed = true;
		} else if ((size_t)length < available) {
			buffer->size += length;
			return;
		}
		wanted = (size_t)length + 1;
	}
}

const char *op_buffer_as_text(struct op_buffer *buffer)
{
	uint8_t *end = op_buffer_room(buffer, 1);

	if (!end)
		return "";
	*end = 0;
	return (const char *)buffer->data;
}
