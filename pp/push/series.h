// Cuts one interval's profile into the profiles that Pyroscope takes: one for each service and
// container and for each kind of event, or several if it would be too large.
#pragma once

#include "libop/base/buffer.h"
#include "pp/model/profile.h"

struct op_push_part {
	char *name; // "service{key=value,...}"
	size_t first; // of the profile's samples
	size_t count;
	unsigned earlier; // parts with the same name
};

typedef OP_VECTOR(struct op_push_part) op_push_parts;

// Reorders the profile's samples, and rewords what Pyroscope would refuse or make too many series
// of. The same samples always give the same parts. `labels` are KEY=VALUE.
void op_push_parts_make(struct op_profile *profile, const op_strings *labels, op_push_parts *parts);
void op_push_parts_cleanup(op_push_parts *parts);
// Appends a part as pprof. The interval is in nanoseconds.
void op_push_part_write(struct op_buffer *out, const struct op_profile *profile,
			const struct op_push_part *part, uint64_t start, uint64_t length);
