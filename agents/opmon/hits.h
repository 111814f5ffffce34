// What was sampled, in the form that is written out.
#pragma once

#include "agents/common/modules.h"

struct op_hit {
	const struct op_own_module *module; // NULL for code in none
	const char *name; // of the module; "" for the program, NULL if there is none
	uintptr_t address; // in memory
	size_t span; // the samples fell somewhere in these bytes
	uint64_t count;
};

struct op_hits {
	struct op_hit *items; // from malloc()
	size_t count;
	uint64_t lost; // samples that found no room
	size_t saturated; // buckets
};

// The part'th of `parts` even shares of a hit, which lies in the middle of its share of the span.
static inline struct op_hit op_hit_share(const struct op_hit *hit, size_t part, size_t parts)
{
	struct op_hit share = *hit;

	share.address += (2 * part + 1) * hit->span / (2 * parts);
	share.count = hit->count * (part + 1) / parts - hit->count * part / parts;
	return share;
}

// How many shares spread it over its span, as gprof does with a bucket that functions share.
static inline size_t op_hit_parts(const struct op_hit *hit)
{
	size_t places = (hit->span + 1) / 2;

	return hit->count < places ? hit->count : places;
}
