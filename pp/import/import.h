// What every kind of import is given, and what it gives back.
#pragma once

#include "libop/base/error.h"
#include "libop/base/vector.h"

#define OP_IMPORT_PRODUCER "opimport"

struct op_imported_session {
	char *name;
	uint64_t samples;
};

struct op_import {
	const char *session_dir; // absolute
	const char *root; // put before the paths of binaries, or NULL

	OP_VECTOR(struct op_imported_session) sessions;
	op_strings warnings; // for the user, each once
};

// Keeps the message as a warning, and frees the error. NULL does nothing.
static inline void op_import_warn(struct op_import *import, struct op_error *problem)
{
	op_auto(op_error) struct op_error *owned = problem;

	if (!owned)
		return;
	op_vector_each(warning, &import->warnings)
		if (!strcmp(*warning, owned->message))
			return;
	op_vector_push(&import->warnings, op_strdup(owned->message));
}

static inline void op_import_cleanup(struct op_import *import)
{
	op_vector_each(session, &import->sessions)
		free(session->name);
	op_vector_cleanup(&import->sessions);
	op_strings_cleanup(&import->warnings);
}
