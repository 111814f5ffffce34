// How a library tells of long work without printing: it says what it is doing and how far it has
// got, and a command may watch. Activities nest like the scopes that hold them:
//
//   op_auto(op_activity) struct op_activity copying = { .what = "copying", .total = count };
//   op_activity_begin(&copying);
//   ... op_activity_reach(&copying, done) ...
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#include "libop/base/buffer.h"

struct op_activity {
	const char *what; // or NULL, if it only divides the current step of the one around it
	uint64_t total; // steps, or 0 if unknown
	_Atomic uint64_t done;

	_Atomic uint64_t
		least; // a step whose part has ended counts as done, so no figure goes back
	struct op_activity *outer;
	bool begun;
};

void op_activity_begin(struct op_activity *activity);
void op_activity_cleanup(struct op_activity *activity);

// Cheap enough for every record, and safe from any thread.
static inline void op_activity_reach(struct op_activity *activity, uint64_t done)
{
	atomic_store_explicit(&activity->done, done, memory_order_relaxed);
}

// Whenever one of this thread's activities begins or ends, `watcher` gets the innermost that is
// left, or NULL. It may read that one and those around it until it is next called.
void op_activity_watch(void (*watcher)(const struct op_activity *innermost));

// Appends the likes of "merging 45%, reading the recording", or nothing if none has a name.
void op_activity_describe(const struct op_activity *innermost, struct op_buffer *text);
