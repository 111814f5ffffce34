// One process's files in the open slice: its samples, and the code that they touched.
#pragma once

#include "daemon/collector/process.h"
#include "libop/session/code.h"
#include "libop/session/sample_writer.h"

// The output of all processes.
struct op_outputs {
	struct op_slice *slice;
	struct op_images *images;
	struct op_buffer shared; // for the shared sample file
	uint64_t shared_samples;
	struct op_buffer records;
};

void op_output_add(struct op_outputs *outputs, struct op_process *process,
		   const struct op_sample *sample);
// These two set the id under which the code file holds it.
void op_output_add_method(struct op_process *process, struct op_method *method);
void op_output_add_code(struct op_process *process, struct op_code *code);

// Stores a change of name, if the process or thread has samples.
void op_output_rename(struct op_outputs *outputs, struct op_process *process,
		      struct op_thread *thread);

void op_output_flush(struct op_outputs *outputs, struct op_process *process);
// Flushes, and frees the process's output.
void op_output_close(struct op_outputs *outputs, struct op_process *process);
// Writes what the processes' flushes have left for the shared file.
void op_outputs_flush_shared(struct op_outputs *outputs);
void op_outputs_cleanup(struct op_outputs *outputs);
