#include "pp/annotate/data_symbols.h"

#include <gelf.h>

static void add_table(op_data_symbols *symbols, Elf *elf, Elf_Scn *section, size_t names)
{
	Elf_Data *table = elf_getdata(section, NULL);
	GElf_Sym symbol;

	for (int i = 0; table && table->d_buf && gelf_getsym(table, i, &symbol); i++) {
		if (GELF_ST_TYPE(symbol.st_info) != STT_OBJECT || symbol.st_shndx == SHN_UNDEF ||
		    !symbol.st_size)
			continue;

		const char *name = elf_strptr(elf, names, symbol.st_name);

		if (name)
			op_vector_push(symbols, (struct op_symbol){ .address = symbol.st_value,
								    .size = symbol.st_size,
								    .name = name });
	}
}

static int compare_symbols(const void *left, const void *right)
{
	const struct op_symbol *a = left;
	const struct op_symbol *b = right;

	return a->address != b->address ? OP_COMPARE(a->address, b->address) :
					  strcmp(a->name, b->name);
}

void op_data_symbols_load(op_data_symbols *symbols, const struct op_elf *elf)
{
	Elf *handle = op_elf_handle(elf);
	Elf_Scn *section = NULL;
	GElf_Shdr header;

	while ((section = elf_nextscn(handle, section)) && gelf_getshdr(section, &header)) {
		if ((header.sh_type == SHT_SYMTAB || header.sh_type == SHT_DYNSYM) &&
		    header.sh_size <= OP_ELF_TABLE_LIMIT)
			add_table(symbols, handle, section, header.sh_link);
	}
	op_vector_sort(symbols, compare_symbols);
}

const struct op_symbol *op_data_symbols_find(const op_data_symbols *symbols, uint64_t address)
{
	size_t low = 0;
	size_t high = symbols->count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (symbols->items[middle].address <= address)
			low = middle + 1;
		else
			high = middle;
	}
	if (!low || address - symbols->items[low - 1].address >= symbols->items[low - 1].size)
		return NULL;
	return &symbols->items[low - 1];
}
