#include "libop/proc/memory.h"

#include "libop/base/hash.h"
#include "libop/proc/task.h"

// A block divides a page, so it can be read whole or not at all.
enum { BLOCK_SIZE = 1024, BLOCK_COUNT = 128 };

struct op_memory_block {
	uint64_t address;
	uint64_t generation;
	pid_t tid;
	uint8_t bytes[BLOCK_SIZE];
};

static const uint8_t *get_block(struct op_memory_cache *cache, pid_t tid, uint64_t address)
{
	if (!cache->blocks)
		cache->blocks = op_alloc(BLOCK_COUNT, sizeof(*cache->blocks));
	struct op_memory_block *block = &cache->blocks[op_hash_u64(address) % BLOCK_COUNT];

	if (tid && block->tid == tid && block->address == address &&
	    block->generation == cache->generation)
		return block->bytes;
	block->address = address;
	block->generation = cache->generation;
	block->tid = op_proc_read_memory(tid, address, block->bytes, BLOCK_SIZE) ? tid : 0;
	return block->tid ? block->bytes : NULL;
}

bool op_memory_cache_read(struct op_memory_cache *cache, pid_t tid, uint64_t address, void *data,
			  size_t size)
{
	if (size > BLOCK_SIZE)
		return op_proc_read_memory(tid, address, data, size);
	for (size_t done = 0, part; done < size; done += part) {
		size_t skip = (address + done) % BLOCK_SIZE;
		const uint8_t *block = get_block(cache, tid, address + done - skip);

		if (!block)
			return false;
		part = OP_MIN(size - done, BLOCK_SIZE - skip);
		memcpy((uint8_t *)data + done, block + skip, part);
	}
	return true;
}

void op_memory_cache_expire(struct op_memory_cache *cache)
{
	cache->generation++;
}

void op_memory_cache_cleanup(struct op_memory_cache *cache)
{
	free(op_take(&cache->blocks));
}
