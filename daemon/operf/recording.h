// One run of operf, from set-up to its last line.
#pragma once

#include "daemon/operf/options.h"

// Reports what happens on the way, and gives operf's exit status.
int operf_record(const struct operf_options *options);
