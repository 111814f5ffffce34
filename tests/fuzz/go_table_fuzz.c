#include <stddef.h>

#include "libop/image/symbols.h"
#include "libop/unwind/go.h"
#include "tests/fuzz/fuzz.h"

#define SECTION_NAMES "\0.gopclntab"

enum { TEXT = 0x1000, TEXT_SIZE = 64, TABLE_LIMIT = 4096 };

struct image {
	Elf64_Ehdr header;
	Elf64_Phdr code;
	Elf64_Shdr sections[3];
	char names[16];
	uint8_t table[TABLE_LIMIT];
};

static struct op_elf *image_with_table(const void *table, size_t size)
{
	struct image image = {
		.header = { .e_ident = { ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64,
					 ELFDATA2LSB, EV_CURRENT },
			    .e_version = EV_CURRENT,
			    .e_phoff = offsetof(struct image, code),
			    .e_shoff = offsetof(struct image, sections),
			    .e_phentsize = sizeof(Elf64_Phdr),
			    .e_phnum = 1,
			    .e_shentsize = sizeof(Elf64_Shdr),
			    .e_shnum = OP_LENGTH(image.sections),
			    .e_shstrndx = 1 },
		.code = { PT_LOAD, PF_X, .p_vaddr = TEXT, .p_filesz = TEXT_SIZE },
		.sections[1] = { .sh_type = SHT_STRTAB,
				 .sh_offset = offsetof(struct image, names),
				 .sh_size = sizeof(SECTION_NAMES) },
		.sections[2] = { .sh_name = 1,
				 .sh_type = SHT_PROGBITS,
				 .sh_offset = offsetof(struct image, table),
				 .sh_size = size },
		.names = SECTION_NAMES,
	};
	struct op_elf *elf;

	if (size)
		memcpy(image.table, table, size);
	FUZZ_CHECK(!op_elf_open_memory(
		(struct op_bytes){ (uint8_t *)&image, offsetof(struct image, table) + size },
		"input", &elf));
	return elf;
}

// Gives the number of addresses that have both a name and a rule.
static size_t look_up(const void *data, size_t size)
{
	op_auto(op_elf) struct op_elf *elf = image_with_table(data, OP_MIN(size, TABLE_LIMIT));
	op_auto(op_go_table) struct op_go_table *table = op_go_table_open(elf);
	op_auto(op_symbols) struct op_symbols *symbols = op_symbols_load(elf);
	size_t described = 0;

	for (uint64_t address = TEXT; table && address <= TEXT + TEXT_SIZE; address++) {
		struct op_symbol symbol;
		struct op_rule rule;

		if (!op_symbols_find(symbols, address, &symbol))
			continue;
		FUZZ_CHECK(address - symbol.address < symbol.size);
		described += op_go_rule(address % 2 ? &op_cpu_x86_64 : &op_cpu_aarch64, table,
					address, &rule) &&
			     *symbol.name;
	}
	return described;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	look_up(data, size);
	return 0;
}

// One table for each layout, since CI has only one version of Go.
void fuzz_seeds(void)
{
	for (uint32_t magic = 0xfffffff0; magic <= 0xfffffff1; magic++) {
		struct {
			uint32_t magic;
			uint8_t sizes[4];
			uint64_t fields[8];
			char names[24];
			uint8_t frame_sizes[8];
			uint32_t index[6];
			uint32_t records[2][11];
		} table = {
			magic,
			{ 0, 0, 1, 8 },
			{ 2, 0, TEXT, 72, 0, 0, 96, 104 },
			"main.f\0runtime.mcall",
			{ 0, 2, 4, 48, 28, 0 },
			{ 0, 24, 32, 68, TEXT_SIZE },
			{ { 0, 0, 0, 0, 1 }, { 32, 7, 0, 0, 1 } },
		};

		table.records[1][magic & 1 ? 10 : 9] = 2 << 8; // it switches stacks
		FUZZ_CHECK(look_up(&table, sizeof(table)) == TEXT_SIZE);
		fuzz_add_seed(&table, sizeof(table));
	}
}
