// Repeatable random numbers for tests. Any value is a good seed.
#pragma once

#include <stdint.h>

// SplitMix64.
static inline uint64_t random_next(uint64_t *state)
{
	uint64_t value = *state += 0x9e3779b97f4a7c15ULL;

	value = (value ^ (value >> 30)) * 0xbf58476d1ce4e5b9ULL;
	value = (value ^ (value >> 27)) * 0x94d049bb133111ebULL;
	return value ^ (value >> 31);
}

// From 0 to limit - 1; 0 if the limit is 0.
static inline uint64_t random_below(uint64_t *state, uint64_t limit)
{
	return limit ? random_next(state) % limit : 0;
}

// Every bit length is as likely as any other, which reaches every size of varint.
static inline uint64_t random_magnitude(uint64_t *state)
{
	uint64_t value = random_next(state);

	return value >> random_below(state, 64);
}
