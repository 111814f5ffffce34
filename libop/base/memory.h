// A way to read some process's memory: our own, another's, or a test's.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "libop/base/buffer.h"

struct op_memory_reader {
	bool (*read)(void *context, uint64_t address, void *data, size_t size); // all or nothing
	void *context;
};

struct op_memory_span {
	uint64_t address;
	uint64_t size;
};

static inline bool op_memory_read(const struct op_memory_reader *memory, uint64_t address,
				  void *data, size_t size)
{
	return memory->read(memory->context, address, data, size);
}

// An unsigned number of up to 8 bytes, or 0 if it cannot be read.
static inline uint64_t op_memory_number(const struct op_memory_reader *memory, uint64_t address,
					size_t size)
{
	uint64_t number = 0;

	return op_memory_read(memory, address, &number, size) ? number : 0;
}

static inline bool op_memory_append(const struct op_memory_reader *memory, uint64_t address,
				    size_t size, struct op_buffer *out)
{
	uint8_t *room = op_buffer_room(out, size);

	if (!room || !op_memory_read(memory, address, room, size))
		return false;
	out->size += size;
	return true;
}
