// Finds the session that a word on opsession's command line stands for.
#pragma once

#include "pp/model/load.h"

struct op_input {
	char *session_dir; // absolute
	char *name; // as op_session_path() takes it
	char *path; // the absolute directory that holds the slices
};

// Fills a zeroed `input`. The word is a session directory, which means its current session; a
// session's own directory; or a session's name under `session_dir`, which is NULL for the default.
// "session:NAME" is always a name. Call the clean-up either way.
OP_CHECK struct op_error *op_input_resolve(struct op_input *input, const char *word,
					   const char *session_dir);
// As op_profile_load(), whose `session_dir` and `spec` this supplies.
OP_CHECK struct op_error *op_input_load(const struct op_input *input,
					struct op_load_options options,
					struct op_profile **profile);
// Appends the paths of its slices. None is an error.
OP_CHECK struct op_error *op_input_slices(const struct op_input *input, op_strings *slices);
void op_input_cleanup(struct op_input *input);
