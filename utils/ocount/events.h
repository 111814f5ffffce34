// What ocount counts, given what was asked and what the kernel allows.
#pragma once

#include "libop/event/event.h"
#include "utils/ocount/options.h"

// Fills an empty list, and prints a notice for each way in which it differs from the request.
OP_CHECK struct op_error *ocount_choose_events(const struct ocount_options *options,
					       struct op_event_list *events);
