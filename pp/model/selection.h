// Removes from a loaded profile the samples that the user did not ask for. The events' totals still
// describe the whole recording, and nothing may be added to the profile's samples afterwards.
#pragma once

#include <regex.h>

#include "libop/base/error.h"
#include "pp/model/spec.h"

// Keeps what the specification's tags select. The profile needs op_spec_detail(). If nothing
// matches, the error says what the profile does hold.
OP_CHECK struct op_error *op_select_spec(struct op_profile *profile, const struct op_spec *spec);

// The part of that which applies to the memory trace: the tags about processes and threads.
// A process stays if any of its threads does.
void op_select_memory(struct op_profile *profile, const struct op_spec *spec);

// Keeps the samples that were taken in their own process's executable.
void op_select_executables(struct op_profile *profile);

// Keeps the samples that have a label with this key. None is an error.
OP_CHECK struct op_error *op_select_labelled(struct op_profile *profile, const char *key);

// Exact names: mangled, or demangled in either form. All zeros passes all.
struct op_symbol_filter {
	op_strings included;
	op_strings excluded;
};

// For each of the profile's functions, whether it passes. The caller frees it.
bool *op_symbol_filter_match(const struct op_symbol_filter *filter,
			     const struct op_profile *profile);
void op_symbol_filter_cleanup(struct op_symbol_filter *filter);
// Keeps the samples for which op_sample_function() gives one of those that passed.
void op_select_functions(struct op_profile *profile, const bool *passed, bool inlined);

// Among the events that have samples, the first CPU event, or else the first; 0 if none has.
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
