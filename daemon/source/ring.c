#include "daemon/source/ring.h"

#include <sys/mman.h>

#include "daemon/source/plan.h"
#include "libop/event/open.h"

// The tail shares a cache line with the head, so each store to it stalls the profiled thread.
enum { RELEASE_STEP = 4096 };

struct op_error *op_ring_open(struct op_ring *ring, uint32_t cpu, size_t size, uint32_t watermark)
{
	struct perf_event_attr attr = op_plan_dummy_event();
	size_t page = getpagesize();
	op_auto_close int fd = -1;

	attr.disabled = 1;
	attr.watermark = 1;
	attr.wakeup_watermark = watermark;
	OP_TRY(op_event_open(&attr, "a perf event", 0, (int)cpu, &fd));
	uint8_t *memory = mmap(NULL, page + size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	if (memory == MAP_FAILED) {
		struct op_error *error = op_error_sys(errno, "cannot map a ring for CPU %u", cpu);

		if (error->code == EPERM || error->code == ENOMEM)
			error->code = ENOBUFS;
		return error;
	}
	*ring = (struct op_ring){ .fd = op_take_fd(&fd),
				  .control = (void *)memory,
				  .data = memory + page,
				  .size = size };
	return NULL;
}

void op_ring_cleanup(struct op_ring *ring)
{
	if (ring->control) {
		munmap(ring->control, getpagesize() + ring->size);
		close(ring->fd);
	}
	op_buffer_cleanup(&ring->joined);
	*ring = (struct op_ring){ 0 };
}

static struct op_bytes record_at(struct op_ring *ring, size_t offset, size_t size)
{
	size_t before_end = ring->size - offset;

	if (size <= before_end)
		return (struct op_bytes){ ring->data + offset, size };
	op_buffer_clear(&ring->joined);
	op_buffer_add(&ring->joined, ring->data + offset, before_end);
	op_buffer_add(&ring->joined, ring->data, size - before_end);
	if (ring->joined.failed)
		op_out_of_memory();
	return op_buffer_bytes(&ring->joined);
}

size_t op_ring_drain(struct op_ring *ring, void (*take)(struct op_bytes record, void *context),
		     void *context)
{
	uint64_t head = __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
	uint64_t tail = ring->control->data_tail;
	uint64_t released = tail;
	size_t waiting = head - tail;

	while (tail != head) {
		size_t offset = tail & (ring->size - 1);
		struct perf_event_header header;

		// Records are multiples of 8 bytes, so a header never wraps.
		memcpy(&header, ring->data + offset, sizeof(header));
		if (!header.size || header.size % sizeof(header) || header.size > head - tail) {
			tail = head;
		} else {
			take(record_at(ring, offset, header.size), context);
			tail += header.size;
		}
		if (tail == head || tail - released >= RELEASE_STEP) {
			released = tail;
			__atomic_store_n(&ring->control->data_tail, tail, __ATOMIC_RELEASE);
		}
	}
	return waiting;
}
