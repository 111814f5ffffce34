// The options of objdump that opannotate can honour without running it.
#pragma once

#include <stdbool.h>

#include "libop/base/error.h"
#include "libop/base/vector.h"

struct op_objdump_params {
	char *syntax; // what -M gave, joined by commas, or NULL
	int raw_bytes;
	int line_numbers;
	int demangle;
	int source;
	op_strings ignored;
};

// Adds the options in `text`, which spaces or commas separate, to zeroed or earlier `params`.
OP_CHECK struct op_error *op_objdump_params_parse(struct op_objdump_params *params,
						  const char *text);
void op_objdump_params_cleanup(struct op_objdump_params *params);
