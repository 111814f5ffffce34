// A kernel ring buffer on one CPU.
//
// It belongs to a stopped event on the calling thread, and real events are redirected into it. So
// it outlives the profiled threads, and their exit never leaves poll() reporting a hang-up.
#pragma once

#include "libop/base/buffer.h"
#include "libop/base/error.h"

// All zeros is a closed ring.
struct op_ring {
	int fd; // poll() reports it readable once for each `watermark` bytes written
	struct perf_event_mmap_page *control;
	const uint8_t *data;
	size_t size;
	struct op_buffer joined; // a record that wraps round the end
};

// `size` is a power of two, and at least a page. The error's code is ENOBUFS if a smaller ring
// might succeed.
OP_CHECK struct op_error *op_ring_open(struct op_ring *ring, uint32_t cpu, size_t size,
				       uint32_t watermark);
void op_ring_cleanup(struct op_ring *ring);

// Passes each waiting record to `take`, then gives its room back to the kernel. Gives their size.
size_t op_ring_drain(struct op_ring *ring, void (*take)(struct op_bytes record, void *context),
		     void *context);
