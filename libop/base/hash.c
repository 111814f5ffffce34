#include "libop/base/hash.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

uint64_t op_hash(const void *data, size_t size)
{
	return XXH3_64bits(size ? data : "", size);
}
