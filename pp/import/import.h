// What every kind of import is given, and what it gives back.
#pragma once

#include "libop/base/error.h"
#include "libop/base/intern.h"
#include "libop/image/locate.h"

#define OP_IMPORT_PRODUCER "opimport"

struct op_imported_session {
	char *name;
	uint64_t samples;
};

struct op_import {
	const char *session_dir; // absolute
	struct op_image_search search; // where the binaries are

	OP_VECTOR(struct op_imported_session) sessions;
	struct op_intern warnings; // for the user
};

// Keeps the message as a warning, and frees the error. NULL does nothing.
static inline void op_import_warn(struct op_import *import, struct op_error *problem)
{
	if (problem)
		op_intern_string(&import->warnings, problem->message);
	op_error_free(problem);
}

static inline void op_import_cleanup(struct op_import *import)
{
	op_vector_each(session, &import->sessions)
		free(session->name);
	op_vector_cleanup(&import->sessions);
	op_intern_cleanup(&import->warnings);
}
