#include "daemon/source/queue.h"

enum {
	BLOCK_SIZE = 256 << 10,
	SPARE_LIMIT = 16,
	WORD = sizeof(uint64_t),
	// The kernel's records have a 16-bit size.
	LARGEST_COPY = sizeof(struct op_perf_record) + UINT16_MAX + 1,
};

struct op_queue_block {
	size_t used;
	size_t pushed;
	size_t released;
	uint64_t data[BLOCK_SIZE / WORD];
};

static struct op_queue_block *block_with_room(struct op_queue *queue, size_t size, size_t limit)
{
	if (queue->blocks.count && op_vector_last(&queue->blocks)->used + size <= BLOCK_SIZE)
		return op_vector_last(&queue->blocks);
	if (queue->blocks.count * BLOCK_SIZE >= limit)
		return NULL;
	struct op_queue_block *block = queue->spares.count ?
					       queue->spares.items[--queue->spares.count] :
					       op_resize(NULL, 1, sizeof(*block));

	block->used = block->pushed = block->released = 0;
	op_vector_push(&queue->blocks, block);
	return block;
}

static void *store(struct op_queue_block *block, const void *data, size_t size)
{
	void *copy = block->data + block->used / WORD;

	if (size)
		memcpy(copy, data, size);
	block->used += (size + WORD - 1) / WORD * WORD;
	return copy;
}

static const char *store_text(struct op_queue_block *block, const char *text)
{
	return store(block, text, strlen(text) + 1);
}

static void store_sample(struct op_queue_block *block, struct op_trace_sample *sample,
			 uint32_t register_count)
{
	sample->kernel_chain = store(block, sample->kernel_chain, sample->kernel_depth * WORD);
	sample->user_chain = store(block, sample->user_chain, sample->user_depth * WORD);
	if (sample->registers)
		sample->registers = store(block, sample->registers, (size_t)register_count * WORD);
	if (sample->wall)
		sample->wall = store(block, sample->wall, sizeof(*sample->wall));
	sample->stack.data = store(block, sample->stack.data, sample->stack.size);
}

static void store_contents(struct op_queue_block *block, struct op_trace *trace,
			   uint32_t register_count)
{
	struct op_mapping *mapping = &trace->mapping;

	switch (trace->type) {
	case OP_TRACE_SAMPLE:
		store_sample(block, &trace->sample, register_count);
		break;
	case OP_TRACE_MAPPING:
		mapping->build_id.data =
			store(block, mapping->build_id.data, mapping->build_id.size);
		mapping->path = store_text(block, mapping->path);
		break;
	case OP_TRACE_COMM:
	case OP_TRACE_EXEC:
		trace->comm = store_text(block, trace->comm);
		break;
	case OP_TRACE_CGROUP:
		trace->cgroup.path = store_text(block, trace->cgroup.path);
		break;
	case OP_TRACE_KERNEL_SYMBOL:
		trace->kernel_symbol.name = store_text(block, trace->kernel_symbol.name);
		break;
	default:
		break;
	}
}

bool op_queue_push(struct op_queue *queue, const struct op_perf_record *record,
		   uint32_t register_count, size_t limit)
{
	const struct op_trace *trace = &record->trace;
	// A sleeping thread's stack is our own copy, which that size does not bound.
	size_t extra =
		trace->type == OP_TRACE_SAMPLE && trace->sample.wall ? trace->sample.stack.size : 0;
	struct op_queue_block *block = block_with_room(queue, LARGEST_COPY + extra, limit);

	if (!block)
		return false;
	size_t before = block->used;
	struct op_perf_record *copy = store(block, record, sizeof(*record));

	store_contents(block, &copy->trace, register_count);
	block->pushed++;
	queue->fresh_bytes += block->used - before;
	op_vector_push(&queue->fresh,
		       (struct op_queued){ record->trace.time, queue->pushed++, copy, block });
	return true;
}

void op_queue_collect(struct op_queue *queue, op_queued_vector *out)
{
	size_t kept = 0;

	op_vector_each(block, &queue->blocks) {
		if ((*block)->released < (*block)->pushed)
			queue->blocks.items[kept++] = *block;
		else if (queue->spares.count < SPARE_LIMIT)
			op_vector_push(&queue->spares, *block);
		else
			free(*block);
	}
	queue->blocks.count = kept;
	op_vector_each(queued, &queue->fresh)
		op_vector_push(out, *queued);
	queue->fresh.count = 0;
	queue->fresh_bytes = 0;
}

void op_queued_release(const struct op_queued *queued)
{
	queued->block->released++;
}

void op_queue_cleanup(struct op_queue *queue)
{
	op_vector_each(block, &queue->blocks)
		free(*block);
	op_vector_each(block, &queue->spares)
		free(*block);
	op_vector_cleanup(&queue->blocks);
	op_vector_cleanup(&queue->spares);
	op_vector_cleanup(&queue->fresh);
}
