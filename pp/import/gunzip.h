// Expands gzip files, which may have several members.
#pragma once

#include "libop/base/buffer.h"
#include "libop/base/error.h"

static inline bool op_is_gzip(struct op_bytes contents)
{
	return contents.size >= 2 && contents.data[0] == 0x1f && contents.data[1] == 0x8b;
}

// Fills an empty buffer. A file that expands past `limit`, or far more than profiles do, is
// refused before any memory is taken. `packed` and `limit` are below 4 GiB.
OP_CHECK struct op_error *op_gunzip(struct op_bytes packed, size_t limit, struct op_buffer *out);
