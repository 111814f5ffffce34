// Hashing, from xxHash compiled in place so that agents need no library for it.
#pragma once

#include <stddef.h>
#include <stdint.h>

// XXH3, 64 bits, no seed. File checksums are its low 32 bits, so it must never change.
uint64_t op_hash(const void *data, size_t size);

// Spreads an integer's bits, for tables in memory.
static inline uint64_t op_hash_u64(uint64_t value)
{
	value = (value ^ (value >> 32)) * 0x9e3779b97f4a7c15ULL;
	return value ^ (value >> 29);
}
