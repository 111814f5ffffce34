// A sorted array of sorted leaves: a two-level B-tree.
#include "libop/base/ranges.h"

enum { LEAF_LIMIT = 512 };

struct op_range_leaf {
	OP_VECTOR(struct op_range) ranges;
};

// The index of the first item whose end lies after address.
#define FIRST_ENDING_AFTER(vector, address)                           \
	({                                                            \
		size_t low_ = 0;                                      \
		size_t high_ = (vector)->count;                       \
		while (low_ < high_) {                                \
			size_t middle_ = low_ + (high_ - low_) / 2;   \
			if ((vector)->items[middle_].end > (address)) \
				high_ = middle_;                      \
			else                                          \
				low_ = middle_ + 1;                   \
		}                                                     \
		low_;                                                 \
	})

#define INSERT_AT(vector, at, item)                                             \
	do {                                                                    \
		op_vector_reserve(vector, (vector)->count + 1);                 \
		memmove((vector)->items + (at) + 1, (vector)->items + (at),     \
			((vector)->count++ - (at)) * sizeof(*(vector)->items)); \
		(vector)->items[at] = (item);                                   \
	} while (0)

#define REMOVE_AT(vector, at)                                       \
	memmove((vector)->items + (at), (vector)->items + (at) + 1, \
		(--(vector)->count - (at)) * sizeof(*(vector)->items))

struct op_range *op_ranges_next(const struct op_ranges *ranges, uint64_t address)
{
	size_t branch = FIRST_ENDING_AFTER(&ranges->branches, address);

	if (branch == ranges->branches.count)
		return NULL;
	struct op_range_leaf *leaf = ranges->branches.items[branch].leaf;
	return &leaf->ranges.items[FIRST_ENDING_AFTER(&leaf->ranges, address)];
}

static void split(struct op_ranges *ranges, size_t branch)
{
	struct op_range_branch *lower = &ranges->branches.items[branch];
	struct op_range_branch upper = *lower;
	__auto_type full = &upper.leaf->ranges;
	size_t half = full->count / 2;

	// Code mostly arrives in rising order, and then the lower half never grows again. It gets a
	// copy that fits exactly: shrinking the block in place would leave holes in the heap.
	lower->leaf = op_new(struct op_range_leaf);
	op_vector_extend(&lower->leaf->ranges, half);
	memcpy(lower->leaf->ranges.items, full->items, half * sizeof(*full->items));
	lower->end = full->items[half - 1].end;
	full->count -= half;
	memmove(full->items, full->items + half, full->count * sizeof(*full->items));
	INSERT_AT(&ranges->branches, branch + 1, upper);
}

void op_ranges_insert(struct op_ranges *ranges, struct op_range range)
{
	if (!ranges->branches.count)
		op_vector_push(&ranges->branches,
			       (struct op_range_branch){ .leaf = op_new(struct op_range_leaf) });
	size_t branch = FIRST_ENDING_AFTER(&ranges->branches, range.start);
	branch = OP_MIN(branch, ranges->branches.count - 1);
	struct op_range_leaf *leaf = ranges->branches.items[branch].leaf;
	size_t at = FIRST_ENDING_AFTER(&leaf->ranges, range.start);

	INSERT_AT(&leaf->ranges, at, range);
	ranges->branches.items[branch].end = op_vector_last(&leaf->ranges).end;
	ranges->count++;
	if (leaf->ranges.count >= LEAF_LIMIT)
		split(ranges, branch);
}

static void free_leaf(struct op_range_leaf *leaf)
{
	op_vector_cleanup(&leaf->ranges);
	free(leaf);
}

void op_ranges_remove(struct op_ranges *ranges, uint64_t address)
{
	size_t branch = FIRST_ENDING_AFTER(&ranges->branches, address);

	if (branch == ranges->branches.count)
		return;
	struct op_range_leaf *leaf = ranges->branches.items[branch].leaf;
	size_t at = FIRST_ENDING_AFTER(&leaf->ranges, address);
	if (leaf->ranges.items[at].start > address)
		return;
	REMOVE_AT(&leaf->ranges, at);
	ranges->count--;
	if (leaf->ranges.count) {
		ranges->branches.items[branch].end = op_vector_last(&leaf->ranges).end;
	} else {
		free_leaf(leaf);
		REMOVE_AT(&ranges->branches, branch);
	}
}

void op_ranges_cleanup(struct op_ranges *ranges)
{
	op_vector_each(branch, &ranges->branches)
		free_leaf(branch->leaf);
	op_vector_cleanup(&ranges->branches);
	ranges->count = 0;
}
