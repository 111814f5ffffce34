// Adds the samples of 'perf script' to a profile.
#pragma once

#include "libop/base/error.h"
#include "libop/base/map.h"
#include "pp/import/perf_line.h"
#include "pp/model/profile.h"

struct op_perf_event_total {
	uint64_t weight;
	uint64_t period; // of every sample, or 0 if they differ
};

// Set `profile`, and zero the rest.
struct op_perf_builder {
	struct op_profile *profile;
	struct op_map processes; // by pid: the latest process, and whether its main thread was seen
	OP_VECTOR(struct op_perf_event_total) totals; // by event

	// The sample in progress. The frames' strings are the profile's, and the leaf is first.
	bool open;
	struct op_profile_context context;
	struct op_profile_sample sample;
	OP_VECTOR(struct op_perf_frame) frames;
};

// Starts a sample that has no frames yet.
OP_CHECK struct op_error *op_perf_begin_sample(struct op_perf_builder *builder,
					       const struct op_perf_header *header);
// Does nothing if none is in progress.
void op_perf_end_sample(struct op_perf_builder *builder, bool has_chain);
void op_perf_builder_cleanup(struct op_perf_builder *builder);
