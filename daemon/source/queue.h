// Bounded storage for records between a ring and the collector. Records are packed into blocks,
// which are reused, so that a record costs one copy of its valid bytes and no allocation.
//
// The caller serialises all calls but op_queued_release(), which needs only to be on the same
// thread as op_queue_collect().
#pragma once

#include "daemon/source/record.h"
#include "libop/base/vector.h"

struct op_queue_block;

struct op_queued {
	uint64_t time;
	uint64_t order; // breaks ties: it rises within one queue
	struct op_perf_record *record;
	struct op_queue_block *block;
};

typedef OP_VECTOR(struct op_queued) op_queued_vector;

// All zeros is an empty queue.
struct op_queue {
	OP_VECTOR(struct op_queue_block *) blocks; // the last is being filled
	OP_VECTOR(struct op_queue_block *) spares;
	op_queued_vector fresh; // pushed since the last collection
	size_t fresh_bytes;
	uint64_t pushed;
};

// Copies a record and all that it points to. False if that would take the queue past `limit` bytes.
bool op_queue_push(struct op_queue *queue, const struct op_perf_record *record,
		   uint32_t register_count, size_t limit);
// Appends the fresh records to `out`, and reclaims the room of those that were released.
void op_queue_collect(struct op_queue *queue, op_queued_vector *out);
// The record stays valid until the next collection.
void op_queued_release(const struct op_queued *queued);
void op_queue_cleanup(struct op_queue *queue);
