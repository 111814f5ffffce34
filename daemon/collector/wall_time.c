#include "daemon/collector/wall_time.h"

#include "libop/base/clock.h"

#define LONGEST_SAMPLE OP_SECOND

struct book {
	struct op_wall_payee payee;
	struct op_collector_context *context;
	struct op_process *process;
	uint32_t tid;
	uint32_t event;
	uint64_t time; // of the last note
	struct op_wall_ledger ledger;
};

static void pay(struct op_wall_payee *payee, const struct op_wall_stack *stack,
		enum op_wall_state state, uint64_t time, uint64_t until)
{
	static const char *const names[] = { [OP_WALL_RUNNING] = "running",
					     [OP_WALL_RUNNABLE] = "runnable",
					     [OP_WALL_SLEEPING] = "sleeping",
					     [OP_WALL_IO] = "io" };
	static const struct op_frame marker = { OP_FRAME_MARKER, OP_MARKER_NO_STACK, 0 };
	const struct book *book = (struct book *)payee;
	struct op_collector_context *context = book->context;

	if (!time || !context->slice.path)
		return;
	struct op_thread *thread = op_process_thread(book->process, book->tid);
	struct op_thread unknown = { .tid = book->tid };
	struct op_sample sample = {
		.event = book->event,
		.thread = op_process_describe_thread(book->process, thread ? thread : &unknown),
		.cpu = OP_NO_CPU,
		.count = 1,
		.end = stack->depth ? stack->end : OP_END_UNCHECKED,
		.labels = &(struct op_label){ "state", names[state] },
		.label_count = 1,
		.frames = stack->depth ? stack->frames : &marker,
		.depth = OP_MAX(stack->depth, 1),
	};

	while (time) {
		sample.weight = OP_MIN(time, LONGEST_SAMPLE);
		time -= sample.weight;
		sample.time = OP_MAX(until - OP_MIN(until, time), context->slice.start);
		op_output_add(&context->outputs, book->process, &sample);
	}
}

// A timer that fires late stands for more than its period. But if the kernel is not sampled, more
// than a little extra is time in there, which is no user stack's.
static uint64_t worth_of(const struct op_event_info *event, uint64_t period)
{
	if (event->unit != OP_UNIT_NANOSECONDS)
		period = OP_SECOND / OP_MAX(event->frequency, 1);
	return event->flags & OP_EVENT_KERNEL ? 16 * period : period + period / 8;
}

void op_wall_time_take(struct op_collector_context *context, struct op_process *process,
		       const struct op_trace *trace, const struct op_wall_stack *stack)
{
	const struct op_trace_sample *sample = &trace->sample;
	const struct op_event_info *event = &context->options->events->items[sample->event].info;
	struct book *book = op_map_get_pointer(&process->wall_books, trace->tid);

	if (!sample->wall) {
		if (book && !sample->event)
			op_wall_ledger_add_run(&book->ledger, stack,
					       worth_of(event, sample->period), trace->time);
		return;
	}
	if (!book) {
		book = op_new(struct book);
		*book = (struct book){
			{ pay }, context, process, .tid = trace->tid, .event = event->id
		};
		op_map_put_pointer(&process->wall_books, trace->tid, book);
	}
	book->time = trace->time;
	op_wall_ledger_take(&book->ledger, sample->wall, stack, book->time, &book->payee);
	if (sample->wall->kind != OP_WALL_LAST_ACCOUNT)
		return;
	op_wall_ledger_close(&book->ledger, book->time, &book->payee);
	op_map_put(&process->wall_books, trace->tid, 0);
	free(book);
}

void op_wall_time_flush(struct op_process *process)
{
	op_map_each(slot, &process->wall_books) {
		struct book *book = op_map_get_pointer(&process->wall_books, slot->key);

		op_wall_ledger_close(&book->ledger, book->time, &book->payee);
	}
}

void op_wall_time_free(struct op_process *process)
{
	op_map_each(slot, &process->wall_books)
		free(op_map_get_pointer(&process->wall_books, slot->key));
	op_map_cleanup(&process->wall_books);
}
