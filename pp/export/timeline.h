// What viewers share: each thread's samples in time order, and where each function's source is.
#pragma once

#include "pp/export/format.h"

struct op_moment {
	uint64_t time; // nanoseconds from the timeline's start
	uint64_t weight;
	uint32_t node; // in the export's tree
};

struct op_track {
	const struct op_profile_thread *thread;
	const struct op_process_info *process;
	uint64_t weight;
	OP_VECTOR(struct op_moment) moments; // in time order, and never empty
};

struct op_timeline {
	uint64_t start; // of the first sample, in nanoseconds since 1970; 0 if none has a time
	uint64_t interval; // the nominal nanoseconds between samples; a millisecond if unknown
	OP_VECTOR(struct op_track) tracks; // by process, and each one's main thread first
	size_t heaviest; // an index into `tracks`
};

// Fills a zeroed timeline with the export's event. Samples with no time are laid end to end.
void op_timeline_build(struct op_timeline *timeline, const struct op_export *export);
void op_timeline_cleanup(struct op_timeline *timeline);

static inline bool op_track_is_main(const struct op_track *track)
{
	return !track->thread->folded &&
	       (!track->thread->info.tid || track->thread->info.tid == track->process->id.tgid);
}

// The thread's name, else its process's.
static inline const char *op_track_name(const struct op_track *track)
{
	return *track->thread->info.name ? track->thread->info.name : track->process->comm;
}

struct op_function_source {
	const char *file; // NULL if unknown
	uint32_t line; // where the function begins, or 0
};

// One for each of the profile's functions. The caller frees them.
struct op_function_source *op_function_sources(const struct op_profile *profile);

// A weight in the event's unit, and in nominal samples. Neither is rounded.
double op_export_quantity(const struct op_export *export, uint64_t weight);
double op_export_samples(const struct op_export *export, uint64_t weight);
// What was profiled, else the event's name.
const char *op_export_title(const struct op_export *export);
