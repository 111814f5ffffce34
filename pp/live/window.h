// The latest samples of a session that is being recorded. An update reads only what is new.
#pragma once

#include "pp/model/load.h"

struct op_window {
	// The caller sets these, and zeroes the rest.
	const char *session; // its path
	const struct op_spec *spec;
	uint64_t length;
	enum op_demangle_mode demangling;
	bool idle; // idle threads are not folded

	uint64_t end; // how far the recorder has written, in nanoseconds since 1970
	// One for each slice that reaches into the window, with only the window's samples.
	OP_VECTOR(struct op_profile *) profiles;

	OP_VECTOR(struct op_followed_slice *) slices; // alongside those
	struct op_late_names *late_names;
};

OP_CHECK struct op_error *op_window_update(struct op_window *window);
void op_window_cleanup(struct op_window *window);
