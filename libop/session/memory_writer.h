// Encodes readings of memory as records for one slice's OP_MEMORY_FILE. It stores only what has
// changed, so give it every value that was read.
//
//   op_memory_writer_begin(writer, time);
//   uint32_t owner = op_memory_writer_owner(writer, &process);
//   op_memory_writer_set(writer, owner, OP_MEASURE_RESIDENT, NULL, bytes);
//   op_memory_writer_drain(writer, &records);
//   op_chunk_writer_append(&chunks, slice, OP_MEMORY_FILE, OP_FILE_MEMORY, &records);
#pragma once

#include "libop/session/memory.h"

struct op_memory_writer;

struct op_memory_writer *op_memory_writer_new(uint64_t period);
void op_memory_writer_free(struct op_memory_writer *writer);
OP_DEFINE_AUTO(op_memory_writer)

// Starts a reading: all that follows has this time. Call it even if nothing has changed, since
// values are known only as far as the last reading.
void op_memory_writer_begin(struct op_memory_writer *writer, uint64_t time);
// Finds or adds an owner, and stores its strings if they are new. NULL strings count as "".
// The id lasts until op_memory_writer_end(). A thread's process should be an owner too.
uint32_t op_memory_writer_owner(struct op_memory_writer *writer,
				const struct op_memory_owner *info);
// `value` may be OP_MEMORY_GAP, and `qualifier` NULL. A series that is not set keeps its value.
void op_memory_writer_set(struct op_memory_writer *writer, uint32_t owner, enum op_measure measure,
			  const char *qualifier, uint64_t value);
// Gives `value` to the owner's series of this measure that this reading has not set: 0 for regions
// that have gone, or OP_MEMORY_GAP for what could not be read. OP_MEASURE_COUNT means any measure.
void op_memory_writer_set_rest(struct op_memory_writer *writer, uint32_t owner,
			       enum op_measure measure, uint64_t value);
// Ends the owner's series and forgets it. A process's threads are owners of their own.
void op_memory_writer_end(struct op_memory_writer *writer, uint32_t owner);

// Appends the records for all that was added since the last call, for one chunk. If they are
// never written, readers see a gap.
void op_memory_writer_drain(struct op_memory_writer *writer, struct op_buffer *records);
