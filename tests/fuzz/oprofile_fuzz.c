// Takes its input as the path of one of OProfile's sample files, as its contents, and as a .jo.
#include <elf.h>

#include "libop/session/code.h"
#include "pp/import/oprofile_file.h"
#include "pp/import/oprofile_jit.h"
#include "tests/fuzz/fuzz.h"

enum { CAPACITY = 4, CODE_ADDRESS = 0x7000, CODE_SIZE = 32 };

static void add_sample_file(uint32_t version, size_t header_size)
{
	uint32_t words[64] = { 0x0a454144, version, 41 };
	uint32_t *table = &words[header_size / 4];

	table[0] = CAPACITY;
	table[1] = 3;
	table[12] = 0x1100;
	table[14] = 7;
	table[18] = 1;
	fuzz_add_seed(words, header_size + 32 + (size_t)CAPACITY * 20);
}

#define SECTION(name, type, field, ...)                                                            \
	{                                                                                          \
		.sh_name = (name), .sh_type = (type), .sh_offset = offsetof(struct object, field), \
		.sh_size = sizeof(((struct object *)NULL)->field), __VA_ARGS__                     \
	}

struct object {
	Elf64_Ehdr header;
	Elf64_Shdr sections[5];
	Elf64_Sym symbols[3];
	uint8_t code[CODE_SIZE];
	uint8_t lines[48];
	char names[40];
};

static void add_jit_object(void)
{
	static const struct object object = {
		.header = { .e_ident = { 0x7f, 'E', 'L', 'F', ELFCLASS64, ELFDATA2LSB, EV_CURRENT },
			    .e_type = ET_REL,
			    .e_version = EV_CURRENT,
			    .e_shoff = offsetof(struct object, sections),
			    .e_shentsize = sizeof(Elf64_Shdr),
			    .e_shnum = 5,
			    .e_shstrndx = 1 },
		.sections = { { 0 },
			      SECTION(0, SHT_STRTAB, names),
			      SECTION(1, SHT_SYMTAB, symbols, .sh_link = 1),
			      SECTION(0, SHT_PROGBITS, code, .sh_addr = CODE_ADDRESS),
			      SECTION(9, SHT_PROGBITS, lines) },
		.symbols = { { 0 }, { 21, STT_FUNC, 0, 3, 0, 0 }, { 27, STT_FUNC, 0, 3, 16, 0 } },
		// DWARF 2: one file, and rows at 0x7000 and 0x7004.
		.lines = "\x2c\0\0\0\2\0\x15\0\0\0\1\1\0\4\x0a\0\1\1\1\1\0\0\0\1\0f\0\0\0\0\0"
			 "\0\x09\2\0\x70\0\0\0\0\0\0\1\x1b\x1b\0\1\1",
		.names = "\0.symtab\0.debug_line\0a%5~1\0b",
	};

	fuzz_add_seed(&object, sizeof(object));
}

void fuzz_seeds(void)
{
	fuzz_add_text_seed("{root}/bin/a/{dep}/{root}/bin/a/EVENT.1000.0.all.all.all");
	fuzz_add_text_seed("{root}/a/{dep}/{anon:anon}/7.0x10.0x2f/{cg}/{kern}/ext4/E.9.1.7.8.0");
	add_sample_file(0x13, 72);
	add_sample_file(0x12, 88);
	add_jit_object();
}

static void read_sample_file(struct op_bytes input)
{
	op_auto(op_oprofile_file) struct op_oprofile_file file = { 0 };
	op_auto_free char *path = op_strndup((const char *)input.data, input.size);
	op_auto(op_error) struct op_error *bad_path = op_oprofile_parse_path(&file, path);
	op_auto(op_error) struct op_error *bad_contents = op_oprofile_parse_contents(&file, input);

	FUZZ_CHECK(bad_path || (*file.application.path == '/' && *file.image.path && *file.event));
	FUZZ_CHECK(bad_path || !file.image.anonymous || file.image.start < file.image.end);
	FUZZ_CHECK(bad_contents || file.counts.count < input.size / 20);
}

static void read_jit_object(struct op_bytes input)
{
	op_auto(op_oprofile_jit) struct op_oprofile_jit *jit = NULL;
	op_auto(op_buffer) struct op_buffer records = { 0 };
	op_auto(op_error) struct op_error *warning = NULL;
	struct op_elf *elf;
	op_auto(op_error) struct op_error *error = op_elf_open_memory(input, "input", &elf);
	uint64_t last_id = 0;
	struct op_frame frame;

	error = error ?: op_oprofile_jit_open(elf, &jit, &warning);
	for (uint64_t at = CODE_ADDRESS; !error && at <= CODE_ADDRESS + CODE_SIZE; at++)
		if (op_oprofile_jit_frame(jit, at, &last_id, &records, &frame))
			FUZZ_CHECK(frame.owner && frame.owner <= last_id && frame.offset <= at);
	struct op_cursor written = op_cursor_over(records.data, records.size);
	for (struct op_record record; op_record_next(&written, &record);) {
		struct op_code code;

		FUZZ_CHECK(record.type != OP_RECORD_CODE || op_code_get(record.fields, &code));
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	read_sample_file((struct op_bytes){ data, size });
	read_jit_object((struct op_bytes){ data, size });
	return 0;
}
