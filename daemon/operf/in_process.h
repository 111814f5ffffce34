// --trace and --monitor: the command's processes record themselves, with no perf_event.
#pragma once

#include "daemon/operf/options.h"

// Returns operf's exit status.
int operf_record_in_process(const struct operf_options *options);
