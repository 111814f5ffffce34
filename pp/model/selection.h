// Removes from a loaded profile the samples that the user did not ask for. The events' totals still
// describe the whole recording, and nothing may be added to the profile's samples afterwards.
#pragma once

#include <regex.h>

#include "libop/base/error.h"
#include "pp/model/profile.h"

// Keeps the events with these names. One that the profile lacks is an error.
OP_CHECK struct op_error *op_select_events(struct op_profile *profile, const op_strings *names);

// Among the events that have samples, the first CPU event, or else the first.
uint32_t op_default_event(const struct op_profile *profile);

struct op_frame_pattern {
	regex_t regex;
	bool ignore;
};

// A stack passes if each focus pattern matches one of its frames, and no ignore pattern matches
// any. Patterns see both forms of a name, inlined frames and OP_CUT_FRAME. All zeros passes all.
struct op_stack_filter {
	OP_VECTOR(struct op_frame_pattern *) patterns;
};

// Adds a POSIX extended regular expression.
OP_CHECK struct op_error *op_stack_filter_add(struct op_stack_filter *filter, const char *pattern,
					      bool ignore);
void op_stack_filter_cleanup(struct op_stack_filter *filter);

// The profile needs OP_LOAD_STACKS and OP_LOAD_LINES.
void op_select_stacks(struct op_profile *profile, const struct op_stack_filter *filter);
