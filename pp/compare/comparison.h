// Lines up the functions of two profiles, and marks the changes that exceed sampling noise.
#pragma once

#include "libop/base/intern.h"
#include "pp/compare/noise.h"
#include "pp/model/call_tree.h"

enum op_side { OP_BEFORE, OP_AFTER, OP_SIDES };
enum op_compared_measure { OP_SELF, OP_TOTAL, OP_MEASURES };

#define OP_FALSE_ALARM_RATE 0.01 // over all of a comparison's tests together

struct op_change {
	struct op_estimate sides[OP_SIDES]; // in the event's unit
	bool significant;
};

struct op_compared_function {
	const char *name; // demangled
	const char *image; // without directories or pids
	struct op_change measures[OP_MEASURES];
	struct op_change calls; // if traced; never scaled
};

// All zeros is empty.
struct op_comparison {
	OP_VECTOR(struct op_compared_function) functions;
	struct op_change whole;
	bool traced; // nothing was sampled: any change in calls is marked, and none in time
	bool untested; // the samples are not independent draws, so nothing is marked
	double scale; // what judging multiplied the second side by
	// If both are set, the second side's image of the one name counts as the first's other.
	const char *renamed[OP_SIDES];
	struct op_intern keys;
};

// Adds one event's samples to a side. The tree is of that profile.
void op_comparison_add(struct op_comparison *comparison, enum op_side side,
		       const struct op_profile *profile, const struct op_call_tree *tree,
		       uint32_t event);
// Call before adding. Sets `renamed` if the profiles' busiest executables are missing from each
// other, as with two builds of one program. The names last as long as the profiles.
void op_comparison_pair_programs(struct op_comparison *comparison, const struct op_profile *before,
				 const struct op_profile *after);
// Finds the total of the one function with this name, with or without its types.
OP_CHECK struct op_error *op_comparison_find(const struct op_comparison *comparison,
					     const char *name, const struct op_change **total);
// Call once, when both sides have weight. With a `reference`, the whole or a function's total, the
// second side is first scaled to make that equal. Sorts the functions: marked first, then by
// change.
void op_comparison_judge(struct op_comparison *comparison, const struct op_change *reference);
// How much of the sides' own time is spread alike, from 0 to 100.
double op_comparison_overlap(const struct op_comparison *comparison);
// How few functions hold this percentage of a side's own time.
size_t op_comparison_cover(const struct op_comparison *comparison, enum op_side side,
			   double percent);
void op_comparison_cleanup(struct op_comparison *comparison);

// Relative to the first side. Infinity stands for what is new.
double op_change_percent(const struct op_change *change);
