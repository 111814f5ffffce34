// The jprof directory, where any user's processes leave their logs, and the removal of old logs.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "libop/base/error.h"

// A collector's claim on the directory. The session directory's lock keeps others away.
struct op_log_dir;

// Creates `path` (sticky and writable by all) if it is missing, and claims it. Its parent must
// exist. From now on the cleaner spares every log that was written to after the last stamp.
OP_CHECK struct op_error *op_log_dir_open(const char *path, struct op_log_dir **dir);
// Says that everything up to this CLOCK_REALTIME time, in nanoseconds, has been handled.
void op_log_dir_stamp(struct op_log_dir *dir, uint64_t wall_time);
// The last stamp of the collector that has claimed `path`, or 0 if none has.
uint64_t op_log_dir_handled(const char *path);
// Removes one log, whatever its age, if it is closed and nobody reads it: free its source first.
// `name` has no directory part. Returns whether the log was removed.
bool op_log_dir_remove_closed(struct op_log_dir *dir, const char *name);
// The same for a segment that a later one has replaced. Its other readers keep it open.
bool op_log_dir_remove_segment(struct op_log_dir *dir, const char *name);
bool op_log_dir_has(const struct op_log_dir *dir, const char *name);
int op_log_dir_descriptor(const struct op_log_dir *dir); // borrowed
// Gives up the claim.
void op_log_dir_free(struct op_log_dir *dir);
OP_DEFINE_AUTO(op_log_dir)

struct op_log_sweep {
	uint64_t older_than; // nanoseconds since the last write
	bool dry_run;
	// Called for each log that is due, with NULL or the reason why it could not be removed.
	void (*report)(void *context, const char *name, const struct op_error *failure);
	void *context;
};

// Removes the logs in `path` that are closed, old enough and of no more use to a collector.
OP_CHECK struct op_error *op_log_dir_sweep(const char *path, const struct op_log_sweep *sweep);
