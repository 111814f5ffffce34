// The names of a profile's functions as they are shown, each demangled when it is first needed.
#pragma once

#include "pp/model/profile.h"

enum op_name_form {
	OP_NAME_LONG, // "void pkg.Class.run(int)", as in tables
	OP_NAME_SHORT, // "pkg.Class.run", as in stacks
	OP_NAME_FORMS
};

// Set `profile`, and zero the rest.
struct op_function_names {
	const struct op_profile *profile;
	op_strings known;
};

// Not escaped. It lasts until the clean-up.
const char *op_function_names_get(struct op_function_names *names, uint32_t function,
				  enum op_name_form form);
void op_function_names_cleanup(struct op_function_names *names);
