// One binary's samples and calls, as a gmon.out.
#pragma once

#include "libop/base/buffer.h"
#include "pp/model/arcs.h"

// The binary that the samples stand for: the only one that they lie in, or else the only
// application. An error lists the choices.
OP_CHECK struct op_error *op_gprof_choose_image(const struct op_profile *profile, uint32_t *image);

struct op_gprof_input {
	const struct op_profile *profile; // with OP_LOAD_ADDRESSES, and samples of one event
	const struct op_arcs *arcs; // with one column
	uint32_t event;
	uint32_t image;
	unsigned address_size;
	uint64_t shift; // what the profile's addresses exceed the binary's by
	double threshold; // in percent of the image's samples: lighter functions get no hits
};

void op_gprof_write(struct op_buffer *out, const struct op_gprof_input *input);
