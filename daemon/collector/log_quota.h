// Limits what each user keeps in the jprof directory, where anyone can write.
#pragma once

#include "daemon/collector/context.h"

// Removes the largest files of each user who is past options->log_quota. Call it often: it paces
// itself.
void op_log_quota_enforce(struct op_collector_context *context);
