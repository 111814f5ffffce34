// Prints the instructions of sampled symbols with their samples.
#pragma once

#include "pp/annotate/listing.h"

// An image that cannot be disassembled gets a warning. It is an error if none can.
OP_CHECK struct op_error *op_list_assembly(struct op_listing *listing);
