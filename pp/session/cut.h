// Copies a range of time out of sessions, with its times, CPUs, generated code and memory trace.
#pragma once

#include "pp/sum/input.h"

struct op_cut_request {
	const char *const *words; // for op_input_resolve(); NULL-terminated
	const char *session_dir; // or NULL
	const struct op_spec *spec; // only its from: and to: apply
	const char *output; // a new session directory, which appears whole or not at all
};

// Appends to `warnings` what was damaged or left out.
OP_CHECK struct op_error *op_cut_sessions(const struct op_cut_request *request,
					  op_strings *warnings);
