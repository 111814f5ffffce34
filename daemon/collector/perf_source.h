// The record source that both front ends give the collector: the kernel's perf_event rings, joined
// with the watcher of wall time.
#pragma once

#include "daemon/source/perf_options.h"

// Opens it disabled, except that a command's source enables itself. Appends to `notices` what
// the user should know of how it had to adapt. The calling thread must outlive the source.
// It raises this process's soft limits on descriptors and locked memory, so fork a command first.
OP_CHECK struct op_error *op_perf_source_open(const struct op_perf_options *options,
					      op_strings *notices, struct op_source **source);
