// Gets one of our libraries into a command, and tells why that may not work.
#pragma once

#include <stdbool.h>

#include "libop/base/error.h"
#include "libop/base/vector.h"

// Appends NAME=VALUE settings, which keep what the user had set.
OP_CHECK struct op_error *operf_preload(const char *library, op_strings *variables);

struct operf_program {
	const char *obstacle; // "is linked statically...", or NULL if the loader will preload
	bool has_hooks; // it was compiled with -finstrument-functions
};

// Looks for the command as execvp() does. A script, or a file that cannot be read, gives zeros.
struct operf_program operf_examine(const char *command);
