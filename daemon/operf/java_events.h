// --alloc, --alloc-live and --lock.
#pragma once

#include <stdbool.h>

#include "libop/base/error.h"
#include "libop/jit/sampling.h"

#define OPERF_JAVA_EVENTS_IMPLIED "--alloc=512K --lock=1ms"

// The texts are NULL for options that were not given.
OP_CHECK struct op_error *operf_java_events_parse(const char *alloc, bool live, const char *lock,
						  struct op_sampling *sampling);
// As options of the agent, which the caller frees; NULL if nothing is sampled.
char *operf_java_events_for_agent(const struct op_sampling *sampling);
