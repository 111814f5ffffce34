#include "daemon/collector/output.h"

#include "daemon/collector/memory_news.h"
#include "libop/base/text.h"
#include "libop/session/layout.h"

enum {
	OWN_FILE_SAMPLES = 200, // with fewer, a process uses the shared file
	BUFFERED_LIMIT = 1 << 20,
	UNWRITTEN_CODE_LIMIT = 16 << 20,
};

struct op_output {
	struct op_sample_writer *samples; // NULL before the first
	char *command;
	uint64_t sample_count;
	uint64_t unwritten_samples;
	bool changed;
	struct op_buffer code;
	uint32_t code_count;
	uint32_t method_count;
};

static struct op_output *output_of(struct op_process *process)
{
	if (!process->output)
		process->output = op_new(struct op_output);
	return process->output;
}

static struct op_process_info describe(struct op_outputs *outputs, const struct op_process *process)
{
	return (struct op_process_info){
		.id = process->id,
		.parent = process->parent,
		.executable = process->executable ?
				      op_images_describe(outputs->images, process->executable) :
				      0,
		.comm = process->comm,
		.command = process->output->command,
		.cgroup = process->cgroup,
	};
}

// /proc is ahead of the records, and may show what the process has run since.
static char *read_command(const struct op_process *process)
{
	struct op_task_stat stat;

	if (process->ended || !op_proc_stat((pid_t)process->id.tgid, &stat) ||
	    !op_equal(stat.comm, process->comm))
		return NULL;
	return op_proc_command((pid_t)process->running_tid);
}

void op_output_add(struct op_outputs *outputs, struct op_process *process,
		   const struct op_sample *sample)
{
	struct op_output *output = output_of(process);

	if (!output->samples) {
		output->command = read_command(process);
		struct op_process_info info = describe(outputs, process);
		output->samples = op_sample_writer_new(&info);
	}
	op_sample_writer_add(output->samples, sample);
	output->sample_count++;
	output->unwritten_samples++;
	output->changed = true;
	if (op_sample_writer_is_full(output->samples) ||
	    (output->code.size > BUFFERED_LIMIT && !outputs->slice->failure))
		op_output_flush(outputs, process);
}

void op_output_add_method(struct op_process *process, struct op_method *method)
{
	struct op_output *output = output_of(process);

	method->id = ++output->method_count;
	if (output->code.size < UNWRITTEN_CODE_LIMIT)
		op_method_put(&output->code, method);
}

void op_output_add_code(struct op_process *process, struct op_code *code)
{
	struct op_output *output = output_of(process);

	code->id = ++output->code_count;
	if (output->code.size < UNWRITTEN_CODE_LIMIT)
		op_code_put(&output->code, code);
}

void op_output_rename(struct op_outputs *outputs, struct op_process *process,
		      struct op_thread *thread)
{
	struct op_output *output = process->output;

	op_news_of_process(outputs->slice, process, thread);
	if (!output || !output->samples)
		return;
	if (!thread || thread->tid == process->id.tgid) {
		struct op_process_info info = describe(outputs, process);

		op_sample_writer_set_process(output->samples, &info);
	}
	if (thread) {
		struct op_thread_info info = op_process_describe_thread(process, thread);

		op_sample_writer_rename(output->samples, &info);
	}
	output->changed = true;
}

// Samples cannot wait for room on the disk, so those that do not fit count as lost.
static bool write_samples(struct op_slice *slice, const char *name, struct op_buffer *records,
			  uint64_t count)
{
	// A reader of the live slice must find the images that the samples refer to.
	op_slice_write(slice, OP_INFO_FILE, OP_FILE_INFO, &slice->info);
	bool written = op_slice_write(slice, name, OP_FILE_SAMPLES, records);

	*(written ? &slice->progress.samples : &slice->progress.lost_samples) += count;
	op_buffer_clear(records);
	return written;
}

void op_outputs_flush_shared(struct op_outputs *outputs)
{
	if (outputs->shared.size)
		write_samples(outputs->slice, OP_SHARED_SAMPLE_FILE, &outputs->shared,
			      outputs->shared_samples);
	outputs->shared_samples = 0;
}

static void flush_samples(struct op_outputs *outputs, struct op_process *process)
{
	struct op_output *output = process->output;

	if (output->sample_count < OWN_FILE_SAMPLES && !output->code_count &&
	    !output->method_count) {
		op_sample_writer_drain(output->samples, &outputs->shared);
		op_sample_writer_restart(output->samples);
		outputs->shared_samples += output->unwritten_samples;
		if (outputs->shared.size > BUFFERED_LIMIT)
			op_outputs_flush_shared(outputs);
		return;
	}
	op_auto_free char *name = op_process_file_name(&process->id, OP_SAMPLE_SUFFIX);
	op_sample_writer_drain(output->samples, &outputs->records);
	if (!write_samples(outputs->slice, name, &outputs->records, output->unwritten_samples))
		op_sample_writer_restart(output->samples);
}

void op_output_flush(struct op_outputs *outputs, struct op_process *process)
{
	struct op_output *output = process->output;

	if (!output)
		return;
	if (output->code.size) {
		op_auto_free char *name = op_process_file_name(&process->id, OP_CODE_SUFFIX);

		outputs->slice->has_new_code |=
			op_slice_write(outputs->slice, name, OP_FILE_CODE, &output->code);
	} else {
		op_buffer_cleanup(&output->code);
	}
	if (output->changed)
		flush_samples(outputs, process);
	output->changed = false;
	output->unwritten_samples = 0;
}

void op_output_close(struct op_outputs *outputs, struct op_process *process)
{
	op_output_flush(outputs, process);
	struct op_output *output = op_take(&process->output);
	if (!output)
		return;
	op_sample_writer_free(output->samples);
	op_buffer_cleanup(&output->code);
	free(output->command);
	free(output);
}

void op_outputs_cleanup(struct op_outputs *outputs)
{
	op_buffer_cleanup(&outputs->shared);
	op_buffer_cleanup(&outputs->records);
}
