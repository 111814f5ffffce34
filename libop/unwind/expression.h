// Steps by DWARF call frame information that needs its expressions evaluated: signal frames, PLT
// stubs, realigned stacks and hand-written assembly.
#pragma once

#include <elfutils/libdw.h>

#include "libop/unwind/state.h"

// Restores every register that the frame describes.
enum op_step_result op_unwind_by_dwarf(struct op_unwind_state *state, Dwarf_Frame *frame);
