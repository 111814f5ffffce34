// The profile specification: the words on a report's command line that select its samples.
#pragma once

#include "libop/base/error.h"
#include "libop/base/vector.h"

// One list for each tag. Tags are ANDed, and a list's items ORed. All zeros selects everything in
// the current session.
struct op_spec {
	op_strings sessions; // names, or paths that start with "/" or "."
	op_strings events; // names; see op_select_events()
};

// Adds NULL-terminated words to `spec`. Call op_spec_cleanup() either way.
OP_CHECK struct op_error *op_spec_parse(struct op_spec *spec, const char *const *words);
void op_spec_cleanup(struct op_spec *spec);
