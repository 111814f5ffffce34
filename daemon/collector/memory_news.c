#include "daemon/collector/memory_news.h"

#include "daemon/memory/trace.h"
#include "libop/unwind/walk.h"

static char *copy(const char *text)
{
	return text && *text ? op_strdup(text) : NULL;
}

static void tell(const struct op_slice *slice, const struct op_process *process,
		 struct op_news news)
{
	news.process = process->id;
	op_memory_trace_tell(slice->memory_trace, news);
}

static bool is_traced(const struct op_slice *slice, const struct op_process *process)
{
	return slice->memory_trace && process->id.tgid && !process->ended &&
	       op_process_is_wanted(process, slice->options->only_images);
}

static void tell_of_thread(const struct op_slice *slice, const struct op_process *process,
			   const struct op_thread *thread)
{
	if (thread && !thread->ended)
		tell(slice, process,
		     (struct op_news){ OP_NEWS_THREAD, thread->tid, .thread_start = thread->start,
				       .name = copy(thread->name ? thread->name : thread->comm) });
}

void op_news_of_process(const struct op_slice *slice, const struct op_process *process,
			const struct op_thread *thread)
{
	if (!is_traced(slice, process))
		return;
	tell(slice, process,
	     (struct op_news){
		     OP_NEWS_PROCESS, .parent = process->parent, .name = copy(process->comm),
		     .executable =
			     copy(process->executable ? process->executable->info.path : NULL),
		     .cgroup = copy(process->cgroup), .generates_code = process->generates_since });
	tell_of_thread(slice, process, thread);
}

void op_news_of_whole_process(const struct op_slice *slice, const struct op_process *process)
{
	if (!is_traced(slice, process))
		return;
	op_news_of_process(slice, process, NULL);
	op_map_each(slot, &process->threads)
		tell_of_thread(slice, process, op_process_thread(process, slot->key));
}

void op_news_of_end(const struct op_slice *slice, const struct op_process *process, uint64_t time)
{
	if (slice->memory_trace)
		tell(slice, process, (struct op_news){ OP_NEWS_PROCESS_END, .time = time });
}

void op_news_of_exit(const struct op_slice *slice, const struct op_process *process,
		     const struct op_trace *trace)
{
	if (slice->memory_trace)
		tell(slice, process,
		     (struct op_news){ OP_NEWS_THREAD_END, trace->tid, .time = trace->time });
	if (!process->running_threads)
		op_news_of_end(slice, process, trace->time);
}

void op_news_of_sample(const struct op_slice *slice, const struct op_process *process,
		       const struct op_trace *trace)
{
	struct op_unwind_state state;

	if (!slice->memory_trace || trace->sample.abi != OP_ABI_64)
		return;
	op_unwind_begin(&state, OP_HOST_CPU, trace->sample.registers, trace->sample.stack);
	tell(slice, process,
	     (struct op_news){ OP_NEWS_STACK, trace->tid,
			       .stack_pointer = state.registers[state.cpu->sp] });
}
