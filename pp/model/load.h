// Reads sessions into a profile. It streams: memory grows with what is distinct under the given
// options, and not with the number of samples. It reads only slices, and never writes to them.
#pragma once

#include "pp/model/profile.h"
#include "pp/model/spec.h"

// What to keep apart. Each costs time and memory.
enum {
	OP_LOAD_STACKS = 1, // callers
	OP_LOAD_ADDRESSES = 2, // a location for each address
	OP_LOAD_LINES = 4, // source lines and inline chains; implies OP_LOAD_ADDRESSES
	OP_LOAD_CPUS = 8,
	OP_LOAD_SEPARATED_CPUS = 16, // CPUs, if the recording asked for reports to be split by them
	OP_LOAD_THREADS = 32, // without them, each process has one thread, with tid 0
	OP_LOAD_SEPARATED_THREADS = 64,
	OP_LOAD_MEMORY = 128, // the memory trace: see memory.h
	OP_LOAD_FOR_SUM = 256, // warns that a memory trace is left out
	OP_LOAD_CLIPPED = 512, // wall time that crosses an end of the range counts in part
};

struct op_load_options {
	const char *session_dir; // absolute: see op_session_dir()
	const struct op_spec *spec; // or NULL
	// Only these times are loaded, and only the slices that hold them are read. If there are
	// none, the error's code is ERANGE. The specification's from: and to: take its place.
	struct op_time_range range;
	uint64_t now; // what from: and to: count back from, or 0 for the present
	unsigned detail; // OP_LOAD_ flags
	uint64_t time_step; // the width of a time bucket in nanoseconds, or 0 for no times
	const char *root; // the absolute directory that recorded paths lie under; NULL or "" for /
	const op_strings *image_path; // where to search for binaries that have moved, or NULL
	// Or NULL. Keeps binaries open for one thread's loads, which must search the same places.
	struct op_late_names *late_names;
};

// Gives a new profile, which may have no samples. Whatever is damaged is left out, and named in the
// profile's warnings. A session that is missing or has nothing readable is an error.
OP_CHECK struct op_error *op_profile_load(const struct op_load_options *options,
					  struct op_profile **profile);
