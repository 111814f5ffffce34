#include "pp/model/traced_save.h"

struct dumps {
	const struct op_profile *profile;
	struct op_buffer *of_process;
};

static struct op_buffer *dump_of(const struct dumps *dumps, uint32_t process)
{
	struct op_buffer *out = &dumps->of_process[process];

	if (out->size)
		return out;
	struct op_call_dump dump = { .process = dumps->profile->processes.items[process].info };
	// Processes of different machines, and all those of a sum, may have one id.
	dump.process.id.start = process;
	op_call_dump_put(out, &dump);
	return out;
}

static struct op_call_site site_of(const struct op_profile *profile, const struct op_frame *frames,
				   uint32_t node)
{
	struct op_frame frame = frames[profile->nodes.items[node].location];

	// All zeros would mean that there is no caller.
	return frame.kind == OP_FRAME_ADDRESS ? (struct op_call_site){ frame.owner, frame.offset } :
						(struct op_call_site){ 0, 1 };
}

void op_save_traced(const struct op_profile *profile, const struct op_frame *frames,
		    struct op_slice_writer *writer)
{
	op_auto_free struct op_buffer *buffers =
		op_alloc(profile->processes.count, sizeof(*buffers));
	const struct dumps dumps = { profile, buffers };

	op_vector_each(sample, &profile->samples) {
		const struct op_call_totals *totals = op_traced_totals(profile, sample);

		if (totals)
			op_call_function_put(
				dump_of(&dumps, op_sample_process(profile, sample)),
				&(struct op_call_function){ site_of(profile, frames, sample->node),
							    *totals });
	}
	op_vector_each(call, &profile->calls) {
		if (!op_sample_is_traced(profile, call))
			continue;
		struct op_call_arc arc = { site_of(profile, frames,
						   profile->nodes.items[call->node].parent),
					   site_of(profile, frames, call->node), call->count };
		op_call_arc_put(dump_of(&dumps, op_sample_process(profile, call)), &arc);
	}
	op_vector_each(traced, &profile->traced.threads) {
		const struct op_profile_thread *thread = &profile->threads.items[traced->thread];
		struct op_call_thread figures = traced->figures;

		figures.tid = thread->info.tid;
		figures.start = thread->info.start;
		figures.name = thread->info.name;
		op_call_thread_put(dump_of(&dumps, thread->process), &figures);
	}
	op_vector_each(module, &profile->traced.modules)
		op_call_module_put(dump_of(&dumps, module->process), &module->segment);
	op_each_id(id, &profile->processes) {
		op_buffer_add(&writer->calls, buffers[id].data, buffers[id].size);
		writer->calls.failed |= buffers[id].failed;
		op_buffer_cleanup(&buffers[id]);
	}
	op_vector_each(limit, &profile->traced.limits)
		op_call_limit_put(&writer->calls, limit);
}
