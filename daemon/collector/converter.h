// Runs opjitconv on slices, one at a time, as a child process that nobody has to wait for.
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "libop/base/error.h"
#include "libop/base/vector.h"

// All zeros is idle.
struct op_converter {
	op_strings paths; // the first is being converted, if there is a child
	pid_t child;
	int output;
};

// If too many wait already, the slice is left for reports to convert.
void op_converter_add(struct op_converter *converter, const char *path);
// Starts the next conversion if it can. Whatever a finished one printed comes back as the error.
OP_CHECK struct op_error *op_converter_poll(struct op_converter *converter);
// Waits for the conversion that is running, and drops the rest.
void op_converter_cleanup(struct op_converter *converter);

// Converts a whole session, given by its absolute path, and waits. The error is as above.
OP_CHECK struct op_error *op_convert_session(const char *path);

static inline bool op_converter_is_busy(const struct op_converter *converter)
{
	return converter->paths.count;
}
