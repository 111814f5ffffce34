// Works out from a segment of a log what the next one must say again. Needs libc alone.
#pragma once

#include "libop/jit/log_format.h"

struct op_log_restatement {
	int fd; // the segment that ends
	uint64_t size;
	// Methods before this offset are left out unless live code refers to them.
	uint64_t methods_from;
	// Takes whole records, and returns 0 or an errno value.
	int (*write)(void *context, struct op_bytes records);
	void *context;
};

// Writes the methods, the live code and the names of this process's running threads. Returns 0
// or an errno value.
int op_log_restate(const struct op_log_restatement *job);
