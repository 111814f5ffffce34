// --from, --to and --last.
#pragma once

#include "libop/cli/cli.h"
#include "pp/model/spec.h"

extern const struct poptOption op_range_options[];

bool op_range_options_given(void);
// Gives a specification the ends that the options name and that it lacks.
OP_CHECK struct op_error *op_range_options_apply(struct op_spec *spec);
// The present, which stands still for a command so that the ranges it compares line up.
uint64_t op_range_options_now(void);
// The error for a loaded profile whose range has no samples.
OP_CHECK struct op_error *op_range_without_samples(const struct op_profile *profile);
