// Reads the chunks of a file that may be damaged, cut short or still growing.
#pragma once

#include "libop/base/error.h"
#include "libop/base/format.h"

struct op_chunk_reader {
	int fd; // not owned
	enum op_file_kind kind;
	uint64_t offset; // of the next chunk; may be set to an earlier chunk_offset
	uint64_t chunk_offset; // of the chunk last returned
	size_t read_ahead; // may be lowered for random access
	uint32_t damaged; // stretches skipped, and records rejected
	uint64_t first_damage; // where the first of them, or its chunk, began
	bool cut; // the file ends inside a chunk, at least for now

	bool skipping;
	bool past_limit;
	uint64_t window_offset;
	struct op_buffer window;
	struct op_buffer expanded;
	struct op_cursor records;
	struct ZSTD_DCtx_s *zstd;
};

// Checks the file's header. `name` is for messages. Call op_chunk_reader_cleanup() either way.
OP_CHECK struct op_error *op_chunk_reader_init(struct op_chunk_reader *reader, int fd,
					       const char *name, enum op_file_kind kind);
void op_chunk_reader_cleanup(struct op_chunk_reader *reader);

// Gives the next intact chunk, valid until the next call. False means no more for now; a later
// call picks up what has been appended since.
bool op_chunk_reader_next(struct op_chunk_reader *reader, struct op_cursor *records);
// The same, a record at a time. Use one of the two on a reader.
bool op_chunk_reader_record(struct op_chunk_reader *reader, struct op_record *record);
// Counts a record of the chunk last returned, which the caller cannot parse, as damage.
void op_chunk_reader_reject(struct op_chunk_reader *reader);

// Opens a file and visits each intact record. Damage is skipped in silence.
OP_CHECK struct op_error *
op_records_visit(int dir, const char *name, enum op_file_kind kind,
		 void (*visit)(void *self, const struct op_record *record), void *self);

// What was skipped or cut, as a warning for the user, or NULL if the file was whole.
// Its code is EAGAIN if the file is only cut, as it may be while it is written.
OP_CHECK struct op_error *op_chunk_reader_damage(const struct op_chunk_reader *reader,
						 const char *name);
