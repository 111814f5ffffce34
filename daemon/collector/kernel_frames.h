// Turns kernel addresses into frames, in the core kernel or a module.
#pragma once

#include "daemon/collector/images.h"

struct op_kernel_frames;

// Fails only over a vmlinux file that the user named.
OP_CHECK struct op_error *op_kernel_frames_new(struct op_slice *slice, struct op_images *images,
					       struct op_kernel_frames **frames);
// The images must be freed first, since their naming thread reads the kernel's symbols.
void op_kernel_frames_free(struct op_kernel_frames *frames);

struct op_frame op_kernel_frame(struct op_kernel_frames *frames, uint64_t address);
void op_kernel_frames_update(struct op_kernel_frames *frames,
			     const struct op_trace_kernel_symbol *symbol);
