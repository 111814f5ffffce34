// The container that every opscope file shares: a header, then checksummed chunks of records.
// doc/formats.md is the specification. These numbers are on users' disks: never reuse one.
// Needs libc alone.
#pragma once

#include "libop/base/buffer.h"

enum {
	OP_FORMAT_VERSION = 1,
	OP_FILE_HEADER_SIZE = 16,
	OP_CHUNK_HEADER_SIZE = 20,
	OP_CHUNK_LIMIT = 32 << 20, // bytes of records in one chunk
	OP_CHUNK_RATIO_LIMIT = 1000, // times its stored size that a chunk may expand to
};

#define OP_FILE_MAGIC "\x89OPSCOPE"
#define OP_CHUNK_MAGIC "\xf7OPc"

enum op_file_kind {
	OP_FILE_ANY = 0, // only for readers
	OP_FILE_INFO = 1,
	OP_FILE_NAMES = 2,
	OP_FILE_SAMPLES = 3,
	OP_FILE_CODE = 4,
	OP_FILE_LOG = 5,
	OP_FILE_MEMORY = 6,
	OP_FILE_CALLS = 7,
};

enum op_record_type {
	// Info files.
	OP_RECORD_PROPERTY = 1,
	OP_RECORD_CLOCK = 2,
	OP_RECORD_EVENT = 3,
	OP_RECORD_IMAGE = 4,
	OP_RECORD_PROGRESS = 5,
	OP_RECORD_NOTICE = 6,
	// Names files.
	OP_RECORD_SEGMENT = 20,
	OP_RECORD_SYMBOL = 21,
	OP_RECORD_PLACE = 22,
	// Sample files.
	OP_RECORD_TABLE = 40,
	OP_RECORD_PROCESS = 41,
	OP_RECORD_THREAD = 42,
	OP_RECORD_CONTEXT = 43,
	OP_RECORD_FRAMES = 44,
	OP_RECORD_SAMPLES = 45,
	OP_RECORD_ARCS = 46,
	// Code files and logs.
	OP_RECORD_METHOD = 60,
	OP_RECORD_CODE = 61,
	// Logs alone.
	OP_RECORD_LOG_OPEN = 80,
	OP_RECORD_UNLOAD = 81,
	OP_RECORD_MOVE = 82,
	OP_RECORD_SCOPES = 83,
	OP_RECORD_THREAD_NAME = 84,
	OP_RECORD_EXITING = 85,
	OP_RECORD_LOG_CLOSE = 86,
	OP_RECORD_SAMPLING = 87,
	OP_RECORD_SAMPLE = 88,
	OP_RECORD_DROPPED = 89,
	// Memory files.
	OP_RECORD_MEMORY_PART = 100,
	OP_RECORD_MEMORY_OWNER = 101,
	OP_RECORD_MEMORY_SERIES = 102,
	OP_RECORD_MEMORY_READING = 103,
	// Calls files.
	OP_RECORD_CALL_DUMP = 120,
	OP_RECORD_CALL_FUNCTION = 121,
	OP_RECORD_CALL_ARC = 122,
	OP_RECORD_CALL_THREAD = 123,
	OP_RECORD_CALL_MODULE = 124,
	OP_RECORD_CALL_LIMIT = 125,
};

void op_file_header_make(uint8_t header[OP_FILE_HEADER_SIZE], enum op_file_kind kind);
// False if these bytes are not an intact header.
bool op_file_header_parse(const uint8_t header[OP_FILE_HEADER_SIZE], unsigned *kind,
			  unsigned *version);

struct op_chunk_header {
	uint32_t stored_size;
	uint32_t expanded_size; // 0 if the records are stored plain, else they are one zstd frame
	uint32_t checksum; // of the stored bytes
};

// Fills in the header at `chunk`, which `stored_size` bytes of payload follow.
void op_chunk_seal(uint8_t *chunk, uint32_t stored_size, uint32_t expanded_size);
bool op_chunk_header_parse(const uint8_t bytes[OP_CHUNK_HEADER_SIZE],
			   struct op_chunk_header *header);
bool op_chunk_is_within_limits(const struct op_chunk_header *header);

// A record's fields go between these two calls. Pass on the value that the first returns.
size_t op_record_begin(struct op_buffer *out, enum op_record_type type);
void op_record_end(struct op_buffer *out, size_t begin);

struct op_record {
	uint32_t type; // readers skip types that they do not know
	struct op_cursor fields; // and ignore bytes after the fields that they know
};

// False at the end of the records. Then `records->failed` says whether the last was cut short.
bool op_record_next(struct op_cursor *records, struct op_record *record);
