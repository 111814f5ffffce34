#include "daemon/collector/backlog.h"

#include "daemon/collector/stack.h"
#include "libop/base/clock.h"

// HotSpot reports within a few milliseconds, unless its service thread has to wait for a CPU.
#define LONGEST_WAIT (250 * OP_MILLISECOND)
enum { BACKLOG_BYTES_LIMIT = 32 << 20 };

struct held {
	struct held *next;
	size_t size;
	struct op_trace trace;
	uint64_t words[]; // all that the trace points to
};

struct op_backlog {
	struct held *first;
	struct held *last;
	size_t size;
};

static const void *stow(uint8_t **room, const void *data, size_t size)
{
	void *copy = size ? memcpy(*room, data, size) : *room;

	*room += size;
	return copy;
}

static struct held *copy_trace(const struct op_trace *trace)
{
	const struct op_trace_sample *from = &trace->sample;
	struct op_perf_options wanted = { 0 };

	op_collector_configure_source(&wanted);
	size_t registers =
		from->abi == OP_ABI_NONE ? 0 : __builtin_popcountll(wanted.register_mask);
	size_t size = sizeof(struct held) + from->stack.size +
		      (from->wall ? sizeof(*from->wall) : 0) +
		      (from->kernel_depth + from->user_depth + registers) * sizeof(uint64_t);
	struct held *held = op_resize(NULL, size, 1);
	struct op_trace_sample *to = &held->trace.sample;
	uint8_t *room = (uint8_t *)held->words;

	*held = (struct held){ .size = size, .trace = *trace };
	to->kernel_chain = stow(&room, from->kernel_chain, from->kernel_depth * sizeof(uint64_t));
	to->user_chain = stow(&room, from->user_chain, from->user_depth * sizeof(uint64_t));
	to->registers = stow(&room, from->registers, registers * sizeof(uint64_t));
	if (from->wall)
		to->wall = stow(&room, from->wall, sizeof(*from->wall));
	to->stack.data = stow(&room, from->stack.data, from->stack.size);
	return held;
}

void op_backlog_submit(struct op_collector_context *context, struct op_process *process,
		       const struct op_trace *trace)
{
	if (!process->backlog && op_stack_store(context, process, trace, !process->ended))
		return;
	struct held *held = copy_trace(trace);
	if (process->backlog) {
		process->backlog->last->next = held;
	} else {
		process->backlog = op_new(struct op_backlog);
		process->backlog->first = held;
	}
	process->backlog->last = held;
	process->backlog->size += held->size;
	if (process->backlog->size > BACKLOG_BYTES_LIMIT)
		op_backlog_retry(context, process, false);
}

void op_backlog_retry(struct op_collector_context *context, struct op_process *process, bool all)
{
	struct op_backlog *backlog = process->backlog;

	while (backlog && backlog->first) {
		struct held *held = backlog->first;
		bool may_wait = !all && !process->ended && backlog->size <= BACKLOG_BYTES_LIMIT &&
				held->trace.time + LONGEST_WAIT > context->horizon;

		if (!op_stack_store(context, process, &held->trace, may_wait))
			return;
		backlog->first = held->next;
		backlog->size -= held->size;
		free(held);
	}
	free(op_take(&process->backlog));
}

uint64_t op_backlog_handled(const struct op_collector_context *context,
			    const struct op_process *process)
{
	return process->backlog ? process->backlog->first->trace.time : context->horizon;
}

size_t op_backlog_size(const struct op_process *process)
{
	return process->backlog ? process->backlog->size : 0;
}
