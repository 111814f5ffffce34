// Copies one profile's stacks into another, without what differs from run to run: process and
// thread ids, and the addresses of code that no file holds. Private to merge.c.
#pragma once

#include "pp/model/profile.h"

// `images` gives the image in `to` for each of `from`. Weights and counts are multiplied by
// `factor`, and stop at the largest value.
void op_merge_copy(struct op_profile *to, const struct op_profile *from, const uint32_t *images,
		   uint64_t factor);
