// Checks a table of frame descriptions before libdw runs its programs. libdw makes room for any
// register that one names, up to 2 GiB, and copies that room for each state that it remembers.
#pragma once

#include <libelf.h>
#include <stdbool.h>

enum { OP_FRAME_REGISTER_LIMIT = 256, OP_FRAME_STATE_LIMIT = 1024 };

// `table` is an .eh_frame or a .debug_frame in `elf`. False too if a program cannot be made out.
bool op_frames_are_within_limits(Elf *elf, Elf_Data *table, bool is_eh_frame);
