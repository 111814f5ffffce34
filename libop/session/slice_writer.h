// Writes a finished slice in one go, for imports and merges. Use it inside a struct op_staging.
//
// Put records into `info`, `names` and `calls` at any time. Give each process in turn: begin it,
// then add its samples and arcs, and put its methods and code into `code`. A process may come again
// later.
#pragma once

#include "libop/base/chunk_writer.h"
#include "libop/session/sample_writer.h"

// All zeros is closed.
struct op_slice_writer {
	struct op_buffer info;
	struct op_buffer names;
	struct op_buffer code;
	struct op_buffer calls;

	char *path;
	int dir;
	struct op_chunk_writer chunks;
	struct op_process_id process;
	struct op_sample_writer *samples;
	struct op_buffer sample_records;
	struct op_error *error; // the first, which op_slice_writer_finish() returns
};

// Creates the session if need be, and a slice in it that starts at `wall_time`, which is also its
// time 0. `producer` is the command's name.
OP_CHECK struct op_error *op_slice_writer_open(struct op_slice_writer *writer,
					       const char *session_path, uint64_t wall_time,
					       const char *producer);
void op_slice_writer_begin_process(struct op_slice_writer *writer,
				   const struct op_process_info *process);
void op_slice_writer_add_sample(struct op_slice_writer *writer, const struct op_sample *sample);
// As op_sample_writer_add_arc().
void op_slice_writer_add_arc(struct op_slice_writer *writer, const struct op_sample *arc);
OP_CHECK struct op_error *op_slice_writer_finish(struct op_slice_writer *writer);
void op_slice_writer_cleanup(struct op_slice_writer *writer);
