// Appends compressed chunks to files. It keeps no file open, so it can serve thousands.
// All zeros is a ready writer. One thread uses a writer, and one writer a file.
#pragma once

#include "libop/base/error.h"
#include "libop/base/format.h"

struct op_chunk_writer {
	struct ZSTD_CCtx_s *zstd;
	struct op_buffer packed;
};

// Appends whole records to `name` in the directory `dir`, creating it if need be, and empties
// `records`. They become one chunk unless they exceed OP_CHUNK_LIMIT. On failure the file and
// `records` are as they were, so the caller can try again.
OP_CHECK struct op_error *op_chunk_writer_append(struct op_chunk_writer *writer, int dir,
						 const char *name, enum op_file_kind kind,
						 struct op_buffer *records);
void op_chunk_writer_cleanup(struct op_chunk_writer *writer);
