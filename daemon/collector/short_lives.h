// Tells when threads end too soon for the sampling rate.
#pragma once

#include "daemon/collector/collector.h"

// A notice for the user, or NULL. `exits` counts the threads that have ended.
OP_CHECK struct op_error *op_check_short_lives(const struct op_collector_options *options,
					       struct op_source *source, uint64_t exits);
