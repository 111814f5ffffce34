// Checks of option values that operf and opcontrol share.
#pragma once

#include "libop/base/error.h"
#include "libop/base/vector.h"

// Refuses an item that is not among `choices`, which are written as "one, two, three".
OP_CHECK struct op_error *op_check_choices(const op_strings *items, const char *choices);
// Refuses what is not an ELF file.
OP_CHECK struct op_error *op_check_vmlinux(const char *path);
