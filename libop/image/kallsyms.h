// Reads /proc/kallsyms a line at a time. The kernel formats each line as it is read, which is most
// of the cost, so readers stop as early as they can.
#pragma once

#include <stdio.h>

#include "libop/image/kernel.h"

struct op_kallsyms_line {
	uint64_t address; // 0 if the kernel hides it
	bool is_code;
	const char *name;
	const char *module; // NULL for the core kernel, whose symbols come first and in order
};

// All zeros is a closed reader.
struct op_kallsyms {
	FILE *file;
	char block[4096];
	char text[OP_KERNEL_NAME_SIZE + OP_MODULE_NAME_SIZE + 32];
};

OP_CHECK struct op_error *op_kallsyms_open(struct op_kallsyms *reader, int root);
// Skips malformed lines. The strings are valid until the next call.
bool op_kallsyms_next(struct op_kallsyms *reader, struct op_kallsyms_line *line);
void op_kallsyms_cleanup(struct op_kallsyms *reader);
