// How far a profile's stacks and names can be trusted. Shares are of the number of samples.
#pragma once

#include "libop/base/buffer.h"
#include "pp/model/profile.h"

// "Stacks: 99.8% whole, ...", or NULL if no stack was recorded. The caller frees it.
char *op_describe_stacks(const struct op_profile *profile);
// Appends why the stacks ended, and how the sampled code is named.
void op_append_statistics(struct op_buffer *out, const struct op_profile *profile);
// Whether the hottest functions are mostly the system's, and stacks can tell who called them.
bool op_libraries_dominate(const struct op_profile *profile);
