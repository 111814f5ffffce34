// The functions of an ELF image, by address.
#pragma once

#include "libop/image/elf.h"

struct op_symbol {
	uint64_t address;
	uint64_t size;
	const char *name; // not demangled; "" for stripped code, of which only the bounds are known
};

struct op_symbols;

// Reads .symtab and .dynsym, and those of its debug file or else of .gnu_debugdata. Names PLT
// entries "NAME@plt", and stripped Go code from its own table. Whatever is damaged is left out.
// The image must outlive the result.
struct op_symbols *op_symbols_load(const struct op_elf *elf);
void op_symbols_free(struct op_symbols *symbols);
OP_DEFINE_AUTO(op_symbols)

// The function that holds an address. Results never overlap: a function with another inside it
// comes in pieces. The name lives as long as `symbols`.
bool op_symbols_find(struct op_symbols *symbols, uint64_t address, struct op_symbol *symbol);
