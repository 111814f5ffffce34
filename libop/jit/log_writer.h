// Writes a jprof log from inside the profiled process. Needs libc alone.
//
// Any thread may call any function, except that op_log_writer_free() must be the last. Nothing
// here aborts or raises a signal. After the first failure, or at the size limit, the writer
// complains once and writes no more. A forked child's copy of a writer writes nothing.
#pragma once

#include "libop/jit/log_format.h"

enum { OP_LOG_EXIT_HOLD_MS = 300 };

struct op_log_options {
	// NULL means $JPROF_DIR, else the daemon's directory if that works, else the current one.
	const char *directory;
	const char *writer_name;
	uint64_t size_limit; // 0 means OP_LOG_SIZE_LIMIT, which is also the most
	// What a segment takes in before the next begins. 0 means $JPROF_SEGMENT_SIZE, else
	// OP_LOG_SEGMENT_SIZE.
	uint64_t segment_size;
	// The caller describes its methods anew whenever op_log_writer_segment() has changed, so
	// those that no live code refers to need not be kept.
	bool renews_methods;
	void (*complain)(const char *message); // may be NULL; must not use the writer
};

struct op_log_writer;

// Creates, locks and announces a log. If it cannot, complains and returns NULL with errno set.
struct op_log_writer *op_log_writer_open(const struct op_log_options *options);

// False once nothing more will be written, so that a caller can save itself the work.
bool op_log_writer_is_active(const struct op_log_writer *writer);

// The number of the segment being written, from 0.
uint32_t op_log_writer_segment(const struct op_log_writer *writer);

// Empties the buffer and leaves room for a chunk's header. Put records after it.
void op_log_chunk_begin(struct op_buffer *chunk);
// Appends such a chunk, whole or not at all. One that ran out of memory or outgrew
// OP_CHUNK_LIMIT is refused without ending the log.
bool op_log_write_chunk(struct op_log_writer *writer, struct op_buffer *chunk);
// Appends a chunk of one record.
bool op_log_write(struct op_log_writer *writer, const struct op_log_record *record);

// Ends the log. If a collector asks for it, first waits up to OP_LOG_EXIT_HOLD_MS so that the
// collector can still look at the process. The log stays locked until it is freed or we exit.
void op_log_writer_finish(struct op_log_writer *writer);
// Ends the log at once and gives up its file. Other threads may go on writing, to no effect.
void op_log_writer_retire(struct op_log_writer *writer);
// In a forked child, this leaves the parent's log and lock as they are.
void op_log_writer_free(struct op_log_writer *writer);
