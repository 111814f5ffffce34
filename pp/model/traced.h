// Exact totals of calls in a profile: see doc/tracing.md.
//
// A traced function is also a sample of an OP_EVENT_TRACED event, whose weight is its self time and
// whose count is the times it was entered. So every report can show it, and selecting the sample
// selects its totals. Its arcs are among the profile's `calls`, with their count as their weight.
// Counts and sums are times the profile's denominator. Minima, maxima and sizes are not.
#pragma once

#include "libop/base/intern.h"
#include "libop/base/map.h"
#include "libop/session/calls.h"

struct op_profile;
struct op_profile_sample;

struct op_traced_function {
	uint32_t context;
	uint32_t node;
	struct op_call_totals totals;
};

struct op_traced_thread {
	uint32_t thread; // the profile's, which holds its tid and name
	struct op_call_thread figures;
};

struct op_traced_module {
	uint32_t process;
	struct op_call_module segment; // its image is the profile's
};

// All zeros is empty.
struct op_traced {
	OP_VECTOR(struct op_traced_function) functions;
	OP_VECTOR(struct op_traced_thread) threads;
	OP_VECTOR(struct op_traced_module) modules;
	OP_VECTOR(struct op_call_limit) limits;
	struct op_map function_index; // to the index + 1
	struct op_map thread_index;
	struct op_intern module_index;
	struct op_intern limit_index;
};

// The context of a process's traced functions and arcs.
uint32_t op_traced_context(struct op_profile *profile, uint32_t process);
// Each adds to an equal entry if there is one, after multiplying counts and sums by `factor`.
// A function's sample is the caller's to add.
void op_traced_add_function(struct op_traced *traced, struct op_traced_function function,
			    long double factor);
void op_traced_add_thread(struct op_traced *traced, struct op_traced_thread thread,
			  long double factor);
void op_traced_add_limit(struct op_profile *profile, struct op_call_limit limit,
			 long double factor);
// A later state of a segment replaces the earlier.
void op_traced_add_module(struct op_traced *traced, struct op_traced_module module);
void op_traced_scale(struct op_traced *traced, long double factor);
// Whether a sum has stopped at the largest value.
bool op_traced_overflowed(const struct op_traced *traced);
void op_traced_cleanup(struct op_traced *traced);

// NULL if the sample is not a traced function.
const struct op_call_totals *op_traced_totals(const struct op_profile *profile,
					      const struct op_profile_sample *sample);
// A count or a sum as people read it.
uint64_t op_traced_amount(const struct op_profile *profile, uint64_t scaled);
// Makes the traced event count calls in place of time.
void op_traced_weigh_by_calls(struct op_profile *profile);
