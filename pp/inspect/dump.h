// Shows every record of a file: one of a slice's, a jprof log, a jitdump or a perf map.
#pragma once

#include "libop/base/cursor.h"
#include "libop/base/error.h"

struct op_dump_output {
	bool json; // JSON Lines, not text
	struct op_error *(*write)(struct op_bytes lines);
};

// The format is told by content. `fd` is a regular file, and `name` is for the output and for
// messages. If anything was not whole, `*damage` becomes a warning for the user.
OP_CHECK struct op_error *op_dump_file(int fd, const char *name,
				       const struct op_dump_output *output,
				       struct op_error **damage);
