// Keeps the daemon's current session within a size and an age, by deleting its oldest slices.
// It lists the session once, and afterwards looks only at the newest and the oldest slices.
#pragma once

#include "libop/base/error.h"
#include "libop/base/vector.h"
#include "libop/session/layout.h"

struct op_held_slice {
	char *path;
	struct op_slice_space space;
	uint64_t end; // on the wall clock; no sample is later
};

// All zeros, with the limits filled in, holds nothing.
struct op_retention {
	uint64_t max_size;
	uint64_t max_age;
	OP_VECTOR(struct op_held_slice) slices; // closed ones, oldest first
	size_t first; // those before it are deleted
	size_t measured; // those from here on are to be measured, perhaps again
	struct op_slice_space space;
	uint64_t last_added;
	uint64_t next_look; // at the slices that may be growing
	uint64_t waiting_since; // for a report that reads the oldest; or 0
};

// Starts again from the slices that the session has, but for the open one, which may be NULL.
void op_retention_survey(struct op_retention *retention, const char *session_path,
			 const char *open);
// Adds a slice that has just been closed.
void op_retention_add(struct op_retention *retention, const char *path);
// Deletes what is due, to leave room for an open slice of this final size. It returns after a few
// milliseconds, and the next call carries on. A slice that cannot be deleted is given up.
OP_CHECK struct op_error *op_retention_enforce(struct op_retention *retention, uint64_t open_size,
					       uint64_t wall_time);
void op_retention_cleanup(struct op_retention *retention);

struct op_holdings {
	uint64_t size; // on disk
	uint64_t oldest; // the wall-clock start of the oldest slice, or 0 if there is none
	size_t slices;
};

// What the closed slices hold. It reads no file once all are measured.
struct op_holdings op_retention_holdings(struct op_retention *retention);
