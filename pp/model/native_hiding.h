// Shows a program as its own language sees it.
#pragma once

#include "pp/model/profile.h"

// Takes native code, the kernel and a runtime's stubs out of each stack that has a compiled or
// interpreted function, so the innermost such function gets the sample. Other stacks stay. The
// profile needs OP_LOAD_STACKS, and nothing may be added to its samples afterwards.
void op_hide_native_frames(struct op_profile *profile);
