// Names frames in one process's generated and interpreted code, from its code file, which is read
// when a frame first needs it. Private to the loader.
#pragma once

#include "pp/model/slice.h"

struct op_jit_frames;

struct op_jit_frames *op_jit_frames_new(struct op_slice *slice, uint32_t process);
// Also warns if the code file was damaged.
void op_jit_frames_free(struct op_jit_frames *jit);
// In a live slice, says that the file may have grown.
void op_jit_frames_expire(struct op_jit_frames *jit);

// Each gives the profile's location, or 0 if the code file has no such thing.
uint32_t op_jit_code_location(struct op_jit_frames *jit, uint32_t code, uint64_t offset);
uint32_t op_jit_method_location(struct op_jit_frames *jit, uint32_t method, int64_t position);
// For an address that was sampled as anonymous memory, before its code was announced.
uint32_t op_jit_late_location(struct op_jit_frames *jit, uint64_t address);
