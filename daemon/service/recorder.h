// The daemon's collector, set up from the saved settings. A slice is open while it samples, so a
// pause is no part of any slice's elapsed time.
#pragma once

#include "daemon/collector/collector.h"
#include "libop/control/retention.h"
#include "libop/control/settings.h"
#include "libop/control/wall.h"

// All zeros is closed.
struct oprofiled_recorder {
	const char *session_dir;
	bool sampling;
	struct op_settings settings;
	op_strings notices;
	op_strings images;
	struct op_wall_choice wall_choice;
	struct op_event_list events;
	struct op_source *source;
	struct op_collector_options options;
	struct op_collector *collector;
	struct op_retention retention;
	uint64_t next_attempt; // to open a slice after a failure to write
};

// Opens it paused, and borrows the arguments. Call oprofiled_recorder_cleanup() either way.
OP_CHECK struct op_error *oprofiled_recorder_open(struct oprofiled_recorder *recorder,
						  const char *session_dir,
						  const op_strings *topics);
void oprofiled_recorder_cleanup(struct oprofiled_recorder *recorder);

// Call after each op_collector_wait(): steps the collector, deletes what has expired, and resumes
// after a failure to write.
void oprofiled_recorder_step(struct oprofiled_recorder *recorder);
// What the current session holds, with the open slice. Cheap enough for every status request.
struct op_holdings oprofiled_recorder_holdings(struct oprofiled_recorder *recorder);

// Each does nothing if the recorder is already in that state.
OP_CHECK struct op_error *oprofiled_recorder_start(struct oprofiled_recorder *recorder);
OP_CHECK struct op_error *oprofiled_recorder_stop(struct oprofiled_recorder *recorder);

// Between these two no slice is open, so the current session can be moved or removed.
// The second takes the outcome of doing so, and gives the first error.
void oprofiled_recorder_let_go(struct oprofiled_recorder *recorder);
OP_CHECK struct op_error *oprofiled_recorder_carry_on(struct oprofiled_recorder *recorder,
						      struct op_error *outcome);
