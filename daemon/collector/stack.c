#include "daemon/collector/stack.h"

#include "daemon/collector/sites.h"

struct stack {
	struct op_collector_context *context;
	struct op_process *process;
	uint64_t time;
	bool may_wait;
	bool must_wait;
	size_t depth;
	struct op_frame *frames;
};

static void add_kernel_frames(struct stack *stack, const struct op_trace_sample *sample)
{
	struct op_kernel_frames *kernel = stack->context->kernel;

	if (sample->in_kernel)
		stack->frames[stack->depth++] = op_kernel_frame(kernel, sample->ip);
	for (size_t i = 1; sample->in_kernel && i < OP_MIN(sample->kernel_depth, 1024); i++)
		stack->frames[stack->depth++] =
			op_kernel_frame(kernel, sample->kernel_chain[i] - 1);
}

// False if the address is in no mapping.
static bool add_user_frame(struct stack *stack, uint64_t address)
{
	const struct op_site *site = op_site_at(stack->context, stack->process, address);
	struct op_frame frame = site->frame;

	if (site->kind == OP_SITE_UNMAPPED && stack->depth)
		return false;
	if (site->kind == OP_SITE_UNOWNED && stack->may_wait)
		stack->must_wait = true;
	else if (site->kind == OP_SITE_UNOWNED)
		frame = op_site_store_unowned(stack->context, stack->process, address, stack->time);
	stack->frames[stack->depth++] = frame;
	return true;
}

static enum op_stack_end add_user_frames(struct stack *stack, const struct op_trace_sample *sample)
{
	if (!sample->user_depth) {
		if (!sample->in_kernel)
			add_user_frame(stack, sample->ip);
		return sample->in_kernel && !stack->process->executable ? OP_END_ROOT :
									  OP_END_NO_USER_STACK;
	}
	for (size_t i = 0; i < OP_MIN(sample->user_depth, 1024); i++)
		if (!add_user_frame(stack, sample->user_chain[i] - (i > 0)))
			break;
	return OP_END_UNCHECKED;
}

bool op_stack_store(struct op_collector_context *context, struct op_process *process,
		    const struct op_trace *trace, bool may_wait)
{
	const struct op_event_info *event =
		&context->options->events->items[trace->sample.event].info;
	struct stack stack = { context, process, trace->time, .frames = context->frames };
	struct op_thread *thread = op_process_thread(process, trace->tid);
	struct op_thread unknown = { .tid = trace->tid };

	if (process->jit) {
		op_jit_advance(process->jit, trace->time);
		stack.may_wait = may_wait && op_jit_source_count(process->jit);
	}
	add_kernel_frames(&stack, &trace->sample);
	enum op_stack_end end = add_user_frames(&stack, &trace->sample);
	if (stack.must_wait)
		return false;
	if (context->options->depth_limit && stack.depth > context->options->depth_limit) {
		stack.depth = context->options->depth_limit;
		end = OP_END_TOO_DEEP;
	}
	op_output_add(
		&context->outputs, process,
		&(struct op_sample){
			.event = event->id,
			.thread = op_process_describe_thread(process, thread ? thread : &unknown),
			.cpu = (int32_t)trace->cpu,
			.time = trace->time,
			.weight = trace->sample.period,
			.count = 1,
			.end = event->flags & OP_EVENT_STACKS ? end : OP_END_LEAF_ONLY,
			.frames = context->frames,
			.depth = stack.depth });
	return true;
}
