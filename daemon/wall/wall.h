// The watcher of wall time: a thread that follows the kernel's context-switch records, looks at
// sleeping threads at random moments, and writes notes for the collector.
//
// Every function here is for the collector's thread.
#pragma once

#include "daemon/source/lane.h"

struct op_wall;

// Adds the event `wall` to the options' events. The lanes have their events, and must outlive it.
OP_CHECK struct op_error *op_wall_open(const struct op_perf_options *options,
				       const struct op_plan *plan, const op_lanes *lanes,
				       struct op_wall **result);
void op_wall_free(struct op_wall *wall);

// Call it once the lanes are enabled or paused. A pause ends every thread's account.
void op_wall_enable(struct op_wall *wall, bool on);
// Appends the notes on all that has happened up to now.
void op_wall_collect(struct op_wall *wall, op_queued_vector *out);

// The rest do nothing for NULL.
//
// Stored frames mean nothing in another slice. So the first call has every sleep read afresh, and
// the second accounts for all time up to now and then reads no more; it is true unless for NULL.
void op_wall_begin_slice(struct op_wall *wall);
bool op_wall_end_slice(struct op_wall *wall);
// The next thing that the user should know, or NULL.
OP_CHECK struct op_error *op_wall_notice(struct op_wall *wall);
