// The interpreter's machine code for single bytecodes.
#pragma once

#include "libop/hotspot/tables.h"

enum { OP_BYTECODE_MONITORENTER = 0xc2 };

// Where this bytecode's code lies; of size 0 if the tables do not say.
struct op_memory_span op_hotspot_template(const struct op_hotspot_tables *tables, uint8_t bytecode);
