#include <lzma.h>

#include "libop/base/file.h"
#include "libop/image/debug_files.h"
#include "libop/image/relocatable.h"
#include "libop/image/sections.h"
#include "libop/image/symbols.h"
#include "libop/image/unpack.h"
#include "tests/fuzz/fuzz.h"

enum { LIMIT = 1 << 20 };

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	op_auto(op_buffer) struct op_buffer expanded = { 0 };
	op_auto(op_elf) struct op_elf *elf = NULL;
	struct op_bytes input = { data, size };
	op_auto(op_error) struct op_error *plain = op_unpack(input, LIMIT, &expanded);
	op_auto(op_error) struct op_error *error =
		op_elf_open_memory(plain ? input : op_buffer_bytes(&expanded), "input", &elf);
	struct op_symbol symbol;
	uint64_t shift;

	FUZZ_CHECK(plain || expanded.size <= LIMIT);
	if (error)
		return 0;
	op_error_free(op_relocatable_link(&elf));
	op_debug_attach(elf, &(struct op_debug_search){ .root = -1, .path = "/nonexistent/input" });
	op_module_shift(elf, "f", 0, &shift);
	op_auto(op_symbols) struct op_symbols *symbols = op_symbols_load(elf);
	FUZZ_CHECK(!op_symbols_find(symbols, 1, &symbol) || symbol.address <= 1);
	return 0;
}

// A module with one function, one relocation and both kinds of link.
struct module {
	Elf64_Ehdr header;
	char names[56];
	char link[16];
	Elf64_Sym symbols[2];
	Elf64_Rela relocation;
	Elf64_Shdr sections[7];
};

#define SECTION(name, type, field, ...)                                                            \
	{                                                                                          \
		.sh_name = (name), .sh_type = (type), .sh_offset = offsetof(struct module, field), \
		.sh_size = sizeof(seed.field), __VA_ARGS__                                         \
	}

void fuzz_seeds(void)
{
	static const struct module seed = {
		.header = { .e_ident = ELFMAG "\2\1\1",
			    .e_type = ET_REL,
			    .e_machine = EM_X86_64,
			    .e_version = EV_CURRENT,
			    .e_shoff = offsetof(struct module, sections),
			    .e_shentsize = sizeof(Elf64_Shdr),
			    .e_shnum = OP_LENGTH(seed.sections),
			    .e_shstrndx = 1 },
		.names = "\0f\0.text\0.gnu_debuglink\0.gnu_debugaltlink",
		.link = "a.debug\0crc!",
		.symbols[1] = { .st_name = 1, .st_info = STT_FUNC, .st_shndx = 2, .st_size = 8 },
		.relocation.r_info = ELF64_R_INFO(1, R_X86_64_64),
		.sections = { { 0 },
			      SECTION(0, SHT_STRTAB, names),
			      SECTION(3, SHT_PROGBITS, link, .sh_flags = SHF_ALLOC | SHF_EXECINSTR),
			      SECTION(0, SHT_SYMTAB, symbols, .sh_link = 1),
			      SECTION(9, SHT_PROGBITS, link),
			      SECTION(24, SHT_PROGBITS, link),
			      SECTION(0, SHT_RELA, relocation, .sh_link = 3, .sh_info = 5) },
	};
	uint8_t packed[sizeof(seed)];
	size_t size = 0;

	fuzz_add_seed(&seed, sizeof(seed));
	FUZZ_CHECK(lzma_easy_buffer_encode(0, LZMA_CHECK_NONE, NULL, (const uint8_t *)&seed,
					   sizeof(seed), packed, &size, sizeof(packed)) == LZMA_OK);
	fuzz_add_seed(packed, size);
}
