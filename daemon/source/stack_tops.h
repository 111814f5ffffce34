// Where each thread's stack is known to begin. The kernel copies on past that, into whatever lies
// above, and often that is most of its copy. Any thread may use this without a lock.
#pragma once

#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>

enum { OP_TOP_SLOTS = 4096, OP_TOP_STEP = 1024, OP_TOP_TAG_BITS = 12 };

// All zeros knows nothing. A thread may push another out of its slot.
struct op_stack_tops {
	_Atomic uint64_t slots[OP_TOP_SLOTS];
};

static inline uint64_t op_top_tag(uint64_t value)
{
	return value & ((1 << OP_TOP_TAG_BITS) - 1);
}

// No frame of the thread lies above `root`. 0 forgets.
static inline void op_stack_tops_set(struct op_stack_tops *tops, uint32_t tid, uint64_t root)
{
	uint64_t steps = root ? root / OP_TOP_STEP + 2 : 0;

	atomic_store_explicit(&tops->slots[tid % OP_TOP_SLOTS],
			      steps << OP_TOP_TAG_BITS | op_top_tag(tid / OP_TOP_SLOTS),
			      memory_order_relaxed);
}

// How much of a copy of `size` bytes from `sp` upwards is worth keeping.
static inline size_t op_stack_tops_trim(struct op_stack_tops *tops, uint32_t tid, uint64_t sp,
					size_t size)
{
	uint64_t slot =
		atomic_load_explicit(&tops->slots[tid % OP_TOP_SLOTS], memory_order_relaxed);
	uint64_t top = (slot >> OP_TOP_TAG_BITS) * OP_TOP_STEP;

	return op_top_tag(slot) == op_top_tag(tid / OP_TOP_SLOTS) && top > sp && top - sp < size ?
		       top - sp :
		       size;
}
