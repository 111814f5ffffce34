// Finds the threads that only waited, which would otherwise fill every report on wall time.
// doc/reports.md gives the rule.
#pragma once

#include "pp/model/load.h"

#define OP_IDLE_DETAIL (OP_LOAD_STACKS | OP_LOAD_THREADS)

// All zeros is empty.
struct op_idle_threads {
	OP_VECTOR(bool) is_idle; // by thread
};

// Judges by all of the profile's wall samples, so call it before selecting any. Without
// OP_IDLE_DETAIL, no thread is idle.
void op_idle_threads_find(struct op_idle_threads *idle, const struct op_profile *profile);
void op_idle_threads_cleanup(struct op_idle_threads *idle);

// Whether it is the wall time of an idle thread.
bool op_sample_is_idle(const struct op_idle_threads *idle, const struct op_profile *profile,
		       const struct op_profile_sample *sample);
// How many of them still have samples. It is 0 if there is no other wall time, since a report of
// one line would say nothing.
size_t op_idle_threads_to_fold(const struct op_idle_threads *idle,
			       const struct op_profile *profile);
// The name of the line that stands for them, which with a count of 0 gives none. The caller frees
// it.
char *op_idle_line(size_t count);
// Moves their wall samples to one frame, and to one thread in each process. Weights, times and
// states stay. `counted` puts their number in the frame's name.
void op_idle_threads_fold(const struct op_idle_threads *idle, struct op_profile *profile,
			  bool counted);
