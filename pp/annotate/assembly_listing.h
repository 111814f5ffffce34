// Prints the instructions of sampled symbols with their samples, and the source between them.
#pragma once

#include "pp/annotate/listing.h"
#include "pp/annotate/objdump_params.h"

// An image that cannot be disassembled gets a warning. It is an error if none can.
OP_CHECK struct op_error *op_list_assembly(struct op_listing *listing,
					   const struct op_objdump_params *params);
