#include "daemon/collector/stack.h"

#include "daemon/collector/jvm.h"
#include "daemon/collector/sites.h"
#include "daemon/collector/wall_time.h"

enum { KERNEL_DEPTH_LIMIT = 1024 };

struct stack {
	struct op_walk walk;
	struct op_collector_context *context;
	struct op_process *process;
	uint64_t time;
	uint32_t tid;
	bool may_wait;
	bool must_wait;
};

static const struct op_walk_site *site_at(struct op_walk *walk, uint64_t address, bool is_caller)
{
	const struct stack *stack = (struct stack *)walk;

	return op_site_at(stack->context, stack->process, address, is_caller);
}

static struct op_frame unowned_frame(struct op_walk *walk, uint64_t address)
{
	struct stack *stack = (struct stack *)walk;

	stack->must_wait = stack->may_wait;
	walk->stops_at_undescribed = stack->must_wait || op_jvm_is_present(stack->process);
	if (stack->must_wait)
		return (struct op_frame){ 0 };
	return op_site_store_unowned(stack->context, stack->process, address, stack->time);
}

static bool name_interpreted(struct op_walk *walk, const struct op_interpreted_frame *found,
			     struct op_frame *frame)
{
	const struct stack *stack = (struct stack *)walk;

	return op_jvm_name_frame(stack->context, stack->process, found, frame);
}

static enum op_stack_end runtime_step(struct op_walk *walk, const struct op_rule *rule)
{
	const struct stack *stack = (struct stack *)walk;
	enum op_stack_end end = op_hotspot_step(OP_HOTSPOT_HOST_CPU, walk, rule, name_interpreted);

	if (end == OP_END_UNKNOWN_RUNTIME)
		op_jvm_note_unknown(stack->context, stack->process);
	return end;
}

static bool frame_size(struct op_walk *walk, uint64_t address, int32_t *size)
{
	const struct stack *stack = (struct stack *)walk;
	const struct op_range *range = op_ranges_find(&stack->process->mappings, address);
	const struct op_mapped *mapped = range ? op_mapped_of(range) : NULL;

	return mapped && mapped->image->rules &&
	       op_native_frame_size(mapped->image->rules, address - mapped->bias, size);
}

static void add_kernel_frames(struct stack *stack, const struct op_trace_sample *sample)
{
	struct op_kernel_frames *kernel = stack->context->kernel;
	struct op_walk *walk = &stack->walk;

	walk->frames[walk->depth++] = op_kernel_frame(kernel, sample->ip);
	for (size_t i = 1; i < OP_MIN(sample->kernel_depth, KERNEL_DEPTH_LIMIT); i++)
		walk->frames[walk->depth++] = op_kernel_frame(kernel, sample->kernel_chain[i] - 1);
}

static bool stopped_in_libc(const struct stack *stack)
{
	const struct op_unwind_state *state = &stack->walk.state;
	const struct op_range *range =
		op_ranges_find(&stack->process->mappings, state->registers[state->cpu->pc] - 1);

	return range && strstr(op_mapped_of(range)->image->info.path, "/libc.so");
}

// A frame-pointer chain ends in libc's function that starts a thread, which has no frame pointer.
// Only the root ever calls that function, so whole stacks have shown what is left.
static enum op_stack_end complete_thread_base(struct stack *stack, enum op_stack_end end)
{
	struct op_frame *base = stack->process->thread_base;
	struct op_walk *walk = &stack->walk;
	const struct op_frame *last = &walk->frames[walk->depth - 1];

	if (end == OP_END_ROOT && !base->kind && walk->depth > 2 && last[-1].kind == last->kind &&
	    last[-1].owner == last->owner && stopped_in_libc(stack))
		memcpy(base, last - 1, 2 * sizeof(*base));
	// Such a thread's stack stays where it is, unlike a coroutine's.
	if (end == OP_END_ROOT && !memcmp(last, base + 1, sizeof(*base)))
		op_stack_tops_set(stack->context->stack_tops, stack->tid,
				  walk->state.registers[walk->state.cpu->sp]);
	if (end != OP_END_COPY_EXHAUSTED || memcmp(last, base, sizeof(*base)) != 0 ||
	    walk->depth == OP_STACK_DEPTH_LIMIT)
		return end;
	walk->frames[walk->depth++] = base[1];
	return OP_END_ROOT;
}

static enum op_stack_end add_user_frames(struct stack *stack, const struct op_trace_sample *sample)
{
	struct op_walk *walk = &stack->walk;
	size_t kernel_depth = walk->depth;
	enum op_stack_end end;

	walk->chain = sample->user_chain;
	walk->chain_depth = sample->user_depth;
	if (!sample->in_kernel && !sample->user_depth) {
		walk->chain = &sample->ip;
		walk->chain_depth = 1;
	}
	op_sites_prefetch(stack->process, walk->chain, walk->chain_depth);
	if (sample->abi == OP_ABI_64) {
		op_unwind_begin(&walk->state, OP_HOST_CPU, sample->registers, sample->stack);
		if (sample->wall)
			walk->state.known =
				UINT64_C(1) << OP_HOST_CPU->sp | UINT64_C(1) << OP_HOST_CPU->pc;
		end = op_walk_run(walk);
	} else {
		end = op_walk_chain(walk);
	}
	if (!walk->depth) {
		walk->frames[walk->depth++] =
			(struct op_frame){ OP_FRAME_MARKER, OP_MARKER_UNKNOWN, 0 };
		return OP_END_UNKNOWN_CODE;
	}
	if (walk->depth == kernel_depth)
		return stack->process->executable ? OP_END_NO_USER_STACK : OP_END_ROOT;
	// An exiting thread has no memory left, so the kernel gives neither a copy nor a chain.
	if (sample->abi == OP_ABI_64 && !sample->stack.size && !sample->user_depth)
		return OP_END_NO_USER_STACK;
	return complete_thread_base(stack, end);
}

bool op_stack_store(struct op_collector_context *context, struct op_process *process,
		    const struct op_trace *trace, bool may_wait)
{
	const struct op_event_info *event =
		&context->options->events->items[trace->sample.event].info;
	struct stack stack = { .walk = { site_at, runtime_step, unowned_frame,
					 .frame_size = trace->sample.wall ? frame_size : NULL,
					 .frames = context->frames },
			       context,
			       process,
			       .time = trace->time,
			       .tid = trace->tid };
	struct op_thread *thread = op_process_thread(process, trace->tid);
	struct op_thread unknown = { .tid = trace->tid };

	if (trace->sample.wall && !trace->sample.ip) {
		op_wall_time_take(context, process, trace, &(struct op_wall_stack){ 0 });
		return true;
	}
	op_sites_trim(process);
	if (process->jit) {
		op_jit_advance(process->jit, trace->time);
		stack.may_wait = may_wait && op_jit_source_count(process->jit);
	}
	if (trace->sample.in_kernel)
		add_kernel_frames(&stack, &trace->sample);
	enum op_stack_end end = add_user_frames(&stack, &trace->sample);
	if (stack.must_wait)
		return false;
	if (context->options->depth_limit && stack.walk.depth > context->options->depth_limit) {
		stack.walk.depth = context->options->depth_limit;
		end = OP_END_TOO_DEEP;
	}
	if (!(event->flags & OP_EVENT_STACKS))
		end = OP_END_LEAF_ONLY;
	op_wall_time_take(context, process, trace,
			  &(struct op_wall_stack){ context->frames, stack.walk.depth, end });
	if (trace->sample.wall)
		return true;
	op_output_add(&context->outputs, process,
		      &(struct op_sample){ .event = event->id,
					   .thread = op_process_describe_thread(
						   process, thread ? thread : &unknown),
					   .cpu = (int32_t)trace->cpu,
					   .time = trace->time,
					   .weight = trace->sample.period,
					   .count = 1,
					   .end = end,
					   .frames = context->frames,
					   .depth = stack.walk.depth });
	return true;
}
