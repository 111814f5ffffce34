// LLVM's text sample profile, which clang -fprofile-sample-use reads.
#pragma once

#include "libop/base/buffer.h"
#include "libop/base/error.h"
#include "pp/model/profile.h"

// The format describes one binary. This gives the one with the most samples of the event on known
// source lines, and whether others have some too. The profile needs OP_LOAD_LINES.
OP_CHECK struct op_error *op_llvm_sample_binary(const struct op_profile *profile, uint32_t event,
						uint32_t *image, bool *others);
void op_llvm_sample_write(struct op_buffer *out, const struct op_profile *profile, uint32_t event,
			  uint32_t image);
