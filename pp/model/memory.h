// The memory trace of a profile, loaded with OP_LOAD_MEMORY: `profile->memory`.
// The vectors are plain lists, so entry 0 is real. Strings live as long as the profile.
// Series are joined across slices. op_select_spec() keeps those of the processes and threads that
// the specification selects, and the machine's.
#pragma once

#include "libop/base/vector.h"
#include "libop/session/memory.h"

struct op_memory_series {
	enum op_measure measure;
	const char *qualifier; // "" for most measures
	// In order of time, which is in nanoseconds since 1970, as the samples' is. The first is a
	// value, and the last OP_MEMORY_END. A value may last no time, as the last reading's does.
	op_memory_points points;
};

struct op_memory_track {
	struct op_memory_owner owner;
	// The profile's process that it is or belongs to, which may have no samples; 0 for the
	// machine.
	uint32_t process;
	OP_VECTOR(struct op_memory_series) series; // by measure, then qualifier; may be empty
};

struct op_memory_trace {
	// The machine first, then each process followed by its threads. Empty if there is no trace.
	OP_VECTOR(struct op_memory_track) tracks;
	uint64_t period; // the longest that a slice asked for
	uint64_t start; // the times of the first and last readings
	uint64_t end;
};

// The track's series of a measure that has no qualifier, or NULL.
const struct op_memory_series *op_memory_find(const struct op_memory_track *track,
					      enum op_measure measure);

// Gaps count in none of these.
struct op_memory_statistics {
	uint64_t start;
	uint64_t end;
	uint64_t average; // weighted by time
	uint64_t peak;
	uint64_t peak_time; // when it was first seen
	uint64_t covered; // for how long the value is known
	double growth; // per second, from the first value to the last; NAN if no time passed
};

struct op_memory_statistics op_memory_summarize(const struct op_memory_series *series);

void op_memory_track_cleanup(struct op_memory_track *track);
void op_memory_trace_cleanup(struct op_memory_trace *trace);
