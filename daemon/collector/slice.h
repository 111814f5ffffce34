// The slice being written: its directory, its info file, and notices for the user.
#pragma once

#include "daemon/collector/collector.h"
#include "libop/base/chunk_writer.h"
#include "libop/base/map.h"
#include "libop/session/layout.h"

// Lives as long as the collector, and is opened and closed in turn.
struct op_slice {
	const struct op_collector_options *options;
	char *path; // NULL while none is open
	int dir;
	uint32_t serial; // changes with each slice, which makes per-slice marks stale
	bool has_new_code; // since the last conversion
	struct op_buffer info; // records for the info file; they wait here if it cannot be written
	struct op_progress progress; // since the last flush
	struct op_progress totals;
	struct op_memory_trace *memory_trace; // or NULL; the collector starts and stops it

	struct op_chunk_writer writer;
	struct op_map notices_given;
	uint64_t wall_clock_offset;
	struct op_error *failure; // the first write that failed since the last flush
	bool failing;

	uint64_t start;
	uint64_t order; // the next slice's name must not sort before this
	struct op_slice_space space;
	uint64_t unmeasured; // bytes of records written since
	uint64_t next_measurement;
};

// A slice's directory, made while the slice before it may still be open.
struct op_slice_place {
	char *path;
	int dir;
	struct op_clock_anchor start;
};

OP_CHECK struct op_error *op_slice_prepare(struct op_slice *slice, uint64_t start,
					   struct op_slice_place *place);
// Takes the place. No slice may be open.
void op_slice_begin(struct op_slice *slice, struct op_slice_place place);
void op_slice_close(struct op_slice *slice);
void op_slice_release(struct op_slice *slice);

// Whether the wall clock was set, or the machine was suspended, since the open slice's last anchor.
bool op_slice_clock_stepped(const struct op_slice *slice);

// Appends records to a file of the slice. On failure they stay in the buffer, and the next
// op_slice_finish_flush() tells of it.
bool op_slice_write(struct op_slice *slice, const char *name, enum op_file_kind kind,
		    struct op_buffer *records);
// Records the progress up to `time`, and gives the first failure since the last call.
OP_CHECK struct op_error *op_slice_finish_flush(struct op_slice *slice, uint64_t time);

// Tells the user now and the readers of reports later, once a slice. Frees the error.
void op_slice_notice(struct op_slice *slice, uint32_t tgid, const char *topic,
		     struct op_error *error);
// Details for --verbose.
void op_slice_trace(const struct op_slice *slice, const char *topic, const char *format, ...)
	OP_PRINTF(3, 4);
