#include "pp/jitconv/writer.h"

#include <errno.h>
#include <libelf.h>

#include "libop/base/io.h"
#include "pp/jitconv/debug_info.h"

// The sections that others refer to, and that every object has.
enum { TEXT_PIECE_SIZE = 64 << 10 };
enum { TEXT_INDEX = 1, NO_CODE_INDEX, STRINGS_INDEX };

struct contents {
	struct op_jo_packing packing;
	struct op_jo_debug debug;

	struct op_buffer symbols;
	struct op_buffer names;
	struct op_buffer table;
};

struct writer {
	Elf *elf;
	struct op_buffer section_names;
	uint64_t end; // of what has a place in the file so far
	bool failed;
};

static void contents_cleanup(struct contents *contents)
{
	op_jo_packing_cleanup(&contents->packing);
	op_jo_debug_cleanup(&contents->debug);

	op_buffer_cleanup(&contents->symbols);
	op_buffer_cleanup(&contents->names);
	op_buffer_cleanup(&contents->table);
}

static void writer_cleanup(struct writer *writer)
{
	elf_end(writer->elf);
	op_buffer_cleanup(&writer->section_names);
}

static void add_code(struct contents *contents, const struct op_jo_entry *entry,
		     const struct op_code *code)
{
	Elf64_Sym symbol = {
		.st_name = contents->names.size,
		.st_info = ELF64_ST_INFO(STB_GLOBAL, STT_FUNC),
		.st_shndx = entry->has_bytes ? TEXT_INDEX : NO_CODE_INDEX,
		.st_value = OP_JO_BLOCK_ADDRESS + entry->offset,
		.st_size = entry->size,
	};

	op_buffer_add(&contents->symbols, &symbol, sizeof(symbol));
	op_buffer_string(&contents->names, code->name);
}

static void reserve(struct op_buffer *buffer, size_t size)
{
	op_prefer_huge_pages(op_buffer_room(buffer, size), size);
}

// Only to save time, so the sizes of the debug sections are guesses.
static void reserve_contents(struct contents *contents, const struct op_code_file *file)
{
	size_t scopes_size = 0;

	op_vector_each(code, &file->code)
		scopes_size += code->scopes.size;

	reserve(&contents->debug.info, scopes_size * 4);
	reserve(&contents->debug.lines, scopes_size * 2);
}

static void build_contents(struct contents *contents, const struct op_code_file *file)
{
	op_jo_pack(file, &contents->packing);
	reserve_contents(contents, file);
	op_jo_debug_build(&contents->debug, file, &contents->packing);
	op_jo_table_put(&contents->table,
			(struct op_jo_coverage){ file->length, file->damage != NULL },
			&contents->packing.entries);
	op_buffer_add(&contents->symbols, &(Elf64_Sym){ 0 }, sizeof(Elf64_Sym));
	op_buffer_string(&contents->names, "");
	op_vector_each(entry, &contents->packing.entries)
		add_code(contents, entry, op_code_file_code(file, entry->id));
}

// With `bytes` NULL, libelf writes nothing for the section.
static void add_section(struct writer *writer, const char *name, Elf64_Shdr header,
			const struct op_buffer *bytes)
{
	Elf_Scn *section = elf_newscn(writer->elf);
	Elf64_Shdr *stored = elf64_getshdr(section);
	Elf_Data *data = bytes ? elf_newdata(section) : NULL;

	header.sh_name = writer->section_names.size;
	op_buffer_string(&writer->section_names, name);
	if (bytes && bytes->failed)
		op_out_of_memory();
	if (!stored || (bytes && !data)) {
		writer->failed = true;
		return;
	}
	header.sh_addralign = OP_MAX(header.sh_addralign, 1);
	header.sh_offset = writer->end + -writer->end % header.sh_addralign;
	if (bytes) {
		data->d_buf = bytes->data;
		data->d_size = header.sh_size = bytes->size;
		data->d_align = 1;
	}
	if (header.sh_type != SHT_NOBITS)
		writer->end = header.sh_offset + header.sh_size;
	*stored = header;
}

static void add_block(struct writer *writer, const struct contents *contents)
{
	const struct op_jo_packing *packing = &contents->packing;
	Elf64_Shdr header = { .sh_type = SHT_PROGBITS,
			      .sh_flags = SHF_ALLOC | SHF_EXECINSTR,
			      .sh_addr = OP_JO_BLOCK_ADDRESS,
			      .sh_size = packing->text_size };

	add_section(writer, ".text", header, NULL);
	header.sh_type = SHT_NOBITS;
	header.sh_addr += packing->text_size;
	header.sh_size = packing->size - packing->text_size;
	add_section(writer, ".nocode", header, NULL);
}

static void add_sections(struct writer *writer, const struct contents *contents)
{
	const Elf64_Shdr plain = { .sh_type = SHT_PROGBITS };
	const Elf64_Shdr strings = { .sh_type = SHT_STRTAB };
	const Elf64_Shdr table = { .sh_type = SHT_PROGBITS, .sh_addralign = 8 };
	const Elf64_Shdr symbols = { .sh_type = SHT_SYMTAB,
				     .sh_link = STRINGS_INDEX,
				     .sh_info = 1,
				     .sh_addralign = 8,
				     .sh_entsize = sizeof(Elf64_Sym) };

	op_buffer_string(&writer->section_names, "");
	add_block(writer, contents);
	add_section(writer, ".strtab", strings, &contents->names);
	add_section(writer, ".symtab", symbols, &contents->symbols);
	add_section(writer, OP_JO_TABLE_SECTION, table, &contents->table);
	if (contents->debug.abbreviations.capacity || contents->debug.abbreviations.failed) {
		add_section(writer, ".debug_abbrev", plain, &contents->debug.abbreviations);
		add_section(writer, ".debug_info", plain, &contents->debug.info);
		add_section(writer, ".debug_line", plain, &contents->debug.lines);
		add_section(writer, ".debug_str", plain, &contents->debug.strings);
	}
	add_section(writer, ".shstrtab", strings, &writer->section_names);
}

// In pieces, because gathering it all for libelf would take as much memory again.
static bool write_text(int fd, const struct op_jo_packing *packing, const struct op_code_file *file)
{
	op_auto(op_buffer) struct op_buffer piece = { 0 };
	uint64_t written = 0;

	if (lseek(fd, OP_JO_BLOCK_ADDRESS, SEEK_SET) < 0)
		return false;
	op_vector_each(entry, &packing->entries) {
		const struct op_code *code = op_code_file_code(file, entry->id);

		if (!entry->has_bytes)
			continue;
		op_buffer_fixed(&piece, 0, entry->offset - written - piece.size);
		op_buffer_add(&piece, code->bytes.data, code->bytes.size);
		if (piece.failed)
			op_out_of_memory();
		if (piece.size < TEXT_PIECE_SIZE)
			continue;
		if (!op_write_all(fd, piece.data, piece.size))
			return false;
		written += piece.size;
		op_buffer_clear(&piece);
	}
	return op_write_all(fd, piece.data, piece.size);
}

static bool write_elf(struct writer *writer, const struct contents *contents, uint16_t machine)
{
	Elf64_Ehdr *header = elf64_newehdr(writer->elf);
	Elf64_Phdr *segment = elf64_newphdr(writer->elf, 1);
	size_t section_count;

	if (!header || !segment)
		return false;
	add_sections(writer, contents);
	if (writer->failed || elf_getshdrnum(writer->elf, &section_count))
		return false;
	header->e_ident[EI_DATA] = ELFDATA2LSB;
	header->e_type = ET_EXEC;
	header->e_machine = machine;
	header->e_version = EV_CURRENT;
	header->e_phoff = sizeof(*header);
	header->e_shoff = writer->end + -writer->end % 8;
	header->e_shstrndx = section_count - 1;
	*segment = (Elf64_Phdr){ .p_type = PT_LOAD,
				 .p_flags = PF_R | PF_X,
				 .p_offset = OP_JO_BLOCK_ADDRESS,
				 .p_vaddr = OP_JO_BLOCK_ADDRESS,
				 .p_paddr = OP_JO_BLOCK_ADDRESS,
				 .p_filesz = contents->packing.text_size,
				 .p_memsz = contents->packing.size,
				 .p_align = OP_JO_BLOCK_ADDRESS };
	elf_flagelf(writer->elf, ELF_C_SET, ELF_F_LAYOUT);
	return elf_update(writer->elf, ELF_C_WRITE) >= 0;
}

struct op_error *op_jo_write(const struct op_code_file *file, uint16_t machine, int fd,
			     struct op_error **warning)
{
	op_auto(contents) struct contents contents = { 0 };
	op_auto(writer) struct writer writer = { .end = OP_JO_BLOCK_ADDRESS };

	build_contents(&contents, file);
	if (contents.names.size > UINT32_MAX)
		return op_error_new(
			"the names of the code take more than the 4 GiB that ELF allows");
	elf_version(EV_CURRENT);
	errno = 0;
	writer.elf = elf_begin(fd, ELF_C_WRITE, NULL);
	if (!writer.elf || !write_elf(&writer, &contents, machine) ||
	    !write_text(fd, &contents.packing, file))
		return errno ? op_error_sys(errno, "%s", elf_errmsg(-1)) :
			       op_error_new("%s", elf_errmsg(-1));
	if (contents.debug.truncated)
		*warning = op_error_new("the line tables reached 1 GiB, so some code has none");
	return NULL;
}
