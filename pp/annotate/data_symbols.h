// The variables of an ELF image, for naming what instructions refer to.
#pragma once

#include "libop/base/vector.h"
#include "libop/image/symbols.h"

typedef OP_VECTOR(struct op_symbol) op_data_symbols;

// Fills an empty vector. The names live as long as the image.
void op_data_symbols_load(op_data_symbols *symbols, const struct op_elf *elf);
// NULL outside every variable.
const struct op_symbol *op_data_symbols_find(const op_data_symbols *symbols, uint64_t address);
