// Encodes one process's samples as records for a sample file.
#pragma once

#include "libop/session/samples.h"

struct op_sample {
	uint32_t event;
	struct op_thread_info thread;
	int32_t cpu; // or OP_NO_CPU
	uint64_t time; // 0 if unknown. Kept to the microsecond.
	uint64_t weight; // in the event's unit
	uint64_t count; // how many observations this stands for: 1, unless merged or imported
	enum op_stack_end end;
	const struct op_label *labels;
	size_t label_count;
	const struct op_frame *frames; // leaf first
	size_t depth; // 1 to OP_STACK_DEPTH_LIMIT
};

struct op_sample_writer;

struct op_sample_writer *op_sample_writer_new(const struct op_process_info *process);
void op_sample_writer_free(struct op_sample_writer *writer);
OP_DEFINE_AUTO(op_sample_writer)

// Stores newer facts about the process, or a new name for a thread that has samples.
void op_sample_writer_set_process(struct op_sample_writer *writer,
				  const struct op_process_info *process);
void op_sample_writer_rename(struct op_sample_writer *writer, const struct op_thread_info *thread);

void op_sample_writer_add(struct op_sample_writer *writer, const struct op_sample *sample);
// Adds a call arc, which is no sample: `frames` holds the callee and then its caller.
// `time`, `end` and `depth` are not used.
void op_sample_writer_add_arc(struct op_sample_writer *writer, const struct op_sample *arc);
// True when it is time to drain, before the next sample.
bool op_sample_writer_is_full(const struct op_sample_writer *writer);

// Appends the records for all that was added since the last call. They must go into one chunk.
void op_sample_writer_drain(struct op_sample_writer *writer, struct op_buffer *records);
// Starts a new table and frees the old one's memory. Call it after a drain if the next records go
// to another file, or if the drained ones could not be written.
void op_sample_writer_restart(struct op_sample_writer *writer);
