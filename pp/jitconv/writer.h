// Writes a code file as a JIT object.
#pragma once

#include "libop/session/code_file.h"

// `fd` is an empty file, and `machine` an EM_ number. If the object had to leave something out,
// `*warning` becomes a message for the user.
OP_CHECK struct op_error *op_jo_write(const struct op_code_file *file, uint16_t machine, int fd,
				      struct op_error **warning);
