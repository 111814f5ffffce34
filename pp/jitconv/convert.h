// Keeps a slice's JIT objects up to date with its code files, or stands in for them.
#pragma once

#include "libop/session/samples.h"
#include "pp/jitconv/object.h"

// Either function may be NULL.
struct op_jo_observer {
	void (*warn)(struct op_error *warning); // takes it over
	void (*done)(const char *object_path, bool written);
};

// Writes PROCESS.jo for each PROCESS.opc that has grown since. A file that cannot be written does
// not stop the rest; the first such error is returned.
OP_CHECK struct op_error *op_jo_convert_slice(const char *slice,
					      const struct op_jo_observer *observer);

// Opens a process's object. If that is missing, behind or damaged, the code is converted in memory:
// this never writes into the slice. `*warning` may become a message for the user.
OP_CHECK struct op_error *op_jo_open_process(const char *slice, const struct op_process_id *process,
					     struct op_jo **object, struct op_error **warning);
