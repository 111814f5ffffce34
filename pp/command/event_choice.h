// Which of a recording's events a report shows, and what it says of the others.
#pragma once

#include "pp/model/spec.h"

// Unless the specification names events, keeps the samples of the CPU's, or failing those, of the
// first other one. Gives a sentence about what that left out, which the caller frees, or NULL.
char *op_choose_events(struct op_profile *profile, const struct op_spec *spec);

// Whether the recording is of a program that mostly waited, and lacks wall time.
bool op_wall_time_would_help(const struct op_profile *profile);
