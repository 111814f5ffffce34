// Removes the logs that the collector has finished with from the jprof directory.
#pragma once

#include "libop/base/vector.h"
#include "libop/jit/log_dir.h"

// Those that a writer or another reader still held. All zeros is none.
struct op_spent_logs {
	op_strings names;
};

// Removes the log now, or remembers it. `name` has no directory part.
void op_spent_logs_add(struct op_spent_logs *spent, struct op_log_dir *dir, const char *name);
void op_spent_logs_retry(struct op_spent_logs *spent, struct op_log_dir *dir);
