// Adds a slice to a session from inside the profiled process. The slice appears whole or not at
// all, and any number of processes may add theirs at once. It holds addresses, which opjitconv
// names later. Needs libc alone and keeps errno, but calls malloc.
//
//   struct op_own_slice slice;
//   op_own_slice_begin(&slice, &process, &modules, "libopmon");
//   op_event_info_put(&slice.info, &event);
//   op_own_slice_add_samples(&slice, &event, buckets, count);
//   int code = op_own_slice_commit(&slice);
#pragma once

#include "agents/common/modules.h"
#include "agents/common/process.h"

struct op_own_slice {
	struct op_buffer info; // put events, notices and further properties here
	struct op_progress progress; // add what was lost; the rest is filled in
	struct op_process_info process_info; // to read

	struct op_own_process *process;
	char comm[32];
	uint32_t tables;
	int error; // the first
	int cancel_state;
	int session;
	int dir;
	char hidden_name[48];
};

// Every module becomes an image, under its own id, so refresh them first. The slice runs from
// `process->since` until its commit, which must follow on the same thread, and reports any failure.
void op_own_slice_begin(struct op_own_slice *slice, struct op_own_process *process,
			const struct op_own_modules *modules, const char *producer);

// Appends whole records to a file such as OP_CALLS_FILE, creating it if need be, and empties
// `records`. They become one chunk unless they exceed OP_CHUNK_LIMIT.
void op_own_slice_add_file(struct op_own_slice *slice, const char *name, enum op_file_kind kind,
			   struct op_buffer *records);

struct op_own_bucket {
	uint32_t image; // a module's id, or 0 for an address in none
	uint64_t offset; // from op_own_module_offset()
	uint64_t count;
};

// Adds leaf-only samples of no known thread or time, each of which weighs the event's period.
// Empty buckets are left out. It may be called many times.
void op_own_slice_add_samples(struct op_own_slice *slice, const struct op_event_info *event,
			      const struct op_own_bucket *buckets, size_t count);

// Renames the slice into the session, frees all, and starts the time of the process's next slice.
// Returns 0, or an errno value, and then leaves no slice behind.
int op_own_slice_commit(struct op_own_slice *slice);
