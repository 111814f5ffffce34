// Checks of option values that operf and opcontrol share.
#pragma once

#include "libop/base/error.h"
#include "libop/base/vector.h"

#define OP_MEMORY_IMPLIED "--memory=1000"
#define OP_MEMORY_HELP "trace memory use, every MS milliseconds (default: 1000)"

// Refuses an item that is not among `choices`, which are written as "one, two, three".
OP_CHECK struct op_error *op_check_choices(const op_strings *items, const char *choices);
// The period of --memory, in nanoseconds. A bare number counts milliseconds.
OP_CHECK struct op_error *op_parse_memory_period(const char *text, uint64_t *period);
// Refuses what is not an ELF file.
OP_CHECK struct op_error *op_check_vmlinux(const char *path);
