// An ordered set of address ranges that do not overlap, each with a value. It holds millions,
// added in any order. All zeros is an empty set. Any change invalidates pointers into it.
#pragma once

#include "libop/base/vector.h"

struct op_range {
	uint64_t start;
	uint64_t end; // exclusive
	uint64_t value;
};

struct op_range_leaf;

struct op_range_branch {
	uint64_t end; // of the leaf's last range
	struct op_range_leaf *leaf;
};

struct op_ranges {
	OP_VECTOR(struct op_range_branch) branches;
	size_t count;
};

// The first range that ends after address, or NULL. Only its value may be changed.
struct op_range *op_ranges_next(const struct op_ranges *ranges, uint64_t address);

// The first range that overlaps [start, end), or NULL.
static inline struct op_range *op_ranges_overlap(const struct op_ranges *ranges, uint64_t start,
						 uint64_t end)
{
	struct op_range *range = op_ranges_next(ranges, start);

	return range && range->start < end ? range : NULL;
}

static inline struct op_range *op_ranges_find(const struct op_ranges *ranges, uint64_t address)
{
	return op_ranges_overlap(ranges, address, address + 1);
}

// Adds a range, which must not be empty or overlap another.
void op_ranges_insert(struct op_ranges *ranges, struct op_range range);
// Removes the range that holds address, if there is one.
void op_ranges_remove(struct op_ranges *ranges, uint64_t address);
void op_ranges_cleanup(struct op_ranges *ranges);

#define op_ranges_each(range, ranges)                                   \
	for (struct op_range *range = op_ranges_next(ranges, 0); range; \
	     (range) = op_ranges_next(ranges, (range)->end))
