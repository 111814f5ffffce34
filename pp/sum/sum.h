// Loads sessions, a few at a time, and merges them.
#pragma once

#include "pp/model/merge.h"
#include "pp/sum/input.h"

// All that a merge keeps.
enum { OP_SUM_DETAIL = OP_LOAD_STACKS | OP_LOAD_LINES | OP_LOAD_THREADS | OP_LOAD_FOR_SUM };

struct op_sum_request {
	const char *const *words; // for op_input_resolve()
	size_t count;
	const char *session_dir; // or NULL
	const struct op_fraction *weights; // one for each, or NULL
	bool normalize;
};

// Refuses weights that divide by zero or are all zero.
OP_CHECK struct op_error *op_weights_check(const struct op_fraction *weights, size_t count);
// A weight as people type it: "3", "0.25" or "1/3".
OP_CHECK struct op_error *op_weight_parse(const char *text, struct op_fraction *weight);
OP_CHECK struct op_error *op_sum_sessions(const struct op_sum_request *request,
					  struct op_profile **sum);
