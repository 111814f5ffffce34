// What a report can tell the user about the runtimes in a profile.
#pragma once

#include "pp/model/profile.h"

// Appends a sentence for each runtime whose unnamed code has at least 5% of the samples, and 20:
// which it seems to be, and what would name it.
void op_advise_on_unnamed_code(const struct op_profile *profile, op_strings *advice);
// Whether as many samples are in CPython interpreters whose stacks name Python functions.
bool op_python_is_behind_interpreter(const struct op_profile *profile);
