// One run of operf, from set-up to its last line.
#pragma once

#include "daemon/operf/options.h"

enum { OPERF_EXIT_RECORDING_FAILED = 2 };

// Reports what happens on the way, and gives operf's exit status.
int operf_record(const struct operf_options *options);
