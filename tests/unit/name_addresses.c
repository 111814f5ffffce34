// For test_symbols.py: names each address of FILE that standard input gives in hexadecimal.
// A line of output is START SIZE NAME, then FUNCTION FILE:LINE for each position, between tabs.
#include <inttypes.h>
#include <stdio.h>

#include "libop/image/dwarf.h"
#include "libop/image/symbols.h"

static void print_address(struct op_symbols *symbols, struct op_dwarf *dwarf, uint64_t address)
{
	struct op_place_info place;
	struct op_symbol symbol;

	if (!op_symbols_find(symbols, address, &symbol))
		symbol = (struct op_symbol){ .name = "" };
	printf("%" PRIx64 "\t%" PRIx64 "\t%s", symbol.address, symbol.size, symbol.name);
	if (dwarf && op_dwarf_place(dwarf, address, &place))
		for (uint32_t i = 0; i < place.depth; i++)
			printf("\t%s\t%s:%u", place.positions[i].function, place.positions[i].file,
			       place.positions[i].line);
	putchar('\n');
}

int main(int argc, char **argv)
{
	op_auto(op_elf) struct op_elf *elf = NULL;
	op_auto(op_dwarf) struct op_dwarf *dwarf = NULL;
	op_auto(op_error) struct op_error *error =
		argc == 2 ? op_elf_open(argv[1], &elf) : op_error_new("usage: name_addresses FILE");

	if (error || (error = op_dwarf_open(elf, OP_DWARF_RECORDING_LIMIT, &dwarf))) {
		fprintf(stderr, "%s\n", error->message);
		return 1;
	}
	op_auto(op_symbols) struct op_symbols *symbols = op_symbols_load(elf);
	for (char line[32]; fgets(line, sizeof(line), stdin);)
		print_address(symbols, dwarf, strtoull(line, NULL, 16));
	return 0;
}
