// The caller's buffer, divided among the caller's regions.
#pragma once

#include "agents/opmon/hits.h"
#include "agents/opmon/include/mon.h"

enum { OP_REGION_LIMIT = 1 << 16, OP_BUCKET_SPAN_LIMIT = 1 << 16 };

struct op_histogram_request {
	const struct text_region *regions;
	int region_count;
	void *buffer;
	size_t size;
	unsigned flags;
};

struct op_histogram;

// Copies the regions and leaves the buffer as it is. NULL with errno and `*problem` set on failure.
struct op_histogram *op_histogram_new(const struct op_histogram_request *request,
				      const struct op_own_modules *modules, const char **problem);
void op_histogram_free(struct op_histogram *histogram);
// Safe in a signal handler, and in many threads at once.
void op_histogram_add(struct op_histogram *histogram, uintptr_t address, uint32_t count);
// Reads the buffer. The hits point into the histogram, but not the buffer. False without memory.
bool op_histogram_read(const struct op_histogram *histogram, struct op_hits *hits);
