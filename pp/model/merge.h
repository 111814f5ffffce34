// A weighted sum of profiles, in which different runs and hosts line up: see doc/merging.md.
// Its memory grows with what is distinct, and not with the number of profiles.
#pragma once

#include "libop/base/error.h"
#include "pp/model/profile.h"

struct op_fraction {
	uint64_t numerator;
	uint64_t denominator; // not 0
};

struct op_merge;

struct op_merge *op_merge_new(void);
void op_merge_free(struct op_merge *merge);
OP_DEFINE_AUTO(op_merge)

// Adds the profile times the weight, exactly. After an error, the merge can only be freed.
OP_CHECK struct op_error *op_merge_add(struct op_merge *merge, const struct op_profile *profile,
				       struct op_fraction weight);
// Gives the sum so far, as a new profile.
struct op_profile *op_merge_result(const struct op_merge *merge);
