// The daemon's life: start-up, requests and signals.
#pragma once

#include <stdbool.h>

#include "libop/base/error.h"
#include "libop/base/vector.h"

// Goes into the background, and returns there when the daemon is told to end.
OP_CHECK struct op_error *oprofiled_run(const char *session_dir, const op_strings *topics,
					bool paused);
