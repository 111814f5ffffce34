#include "libop/image/sections.h"

#include "libop/base/text.h"

enum { SECTION_NAMES_LIMIT = 16 << 20 };

bool op_elf_read_table(const struct op_elf *elf, uint64_t offset, uint64_t size,
		       struct op_buffer *table)
{
	op_buffer_clear(table);
	uint8_t *room = size <= OP_ELF_TABLE_LIMIT ? op_buffer_room(table, size) : NULL;
	if (!room || op_elf_read_offset(elf, offset, room, size) != size)
		return false;
	table->size = size;
	return true;
}

bool op_section_next(const struct op_elf *elf, struct op_section *section)
{
	section->handle = elf_nextscn(op_elf_handle(elf), section->handle);
	return section->handle && gelf_getshdr(section->handle, &section->header);
}

bool op_section_at_index(const struct op_elf *elf, size_t index, GElf_Shdr *header)
{
	return gelf_getshdr(elf_getscn(op_elf_handle(elf), index), header);
}

const char *op_section_name(const struct op_elf *elf, const GElf_Shdr *header)
{
	GElf_Shdr names;
	size_t index;

	if (elf_getshdrstrndx(op_elf_handle(elf), &index) ||
	    !op_section_at_index(elf, index, &names) || names.sh_size > SECTION_NAMES_LIMIT ||
	    names.sh_flags & SHF_COMPRESSED)
		return "";
	const char *name = elf_strptr(op_elf_handle(elf), index, header->sh_name);
	return name ? name : "";
}

bool op_section_named(const struct op_elf *elf, const char *name, GElf_Shdr *header)
{
	op_section_each(section, elf) {
		if (section.header.sh_type != SHT_NOBITS &&
		    op_equal(op_section_name(elf, &section.header), name)) {
			*header = section.header;
			return true;
		}
	}
	return false;
}

const char *op_elf_section_name(const struct op_elf *elf, uint64_t address)
{
	op_section_each(section, elf) {
		const GElf_Shdr *header = &section.header;

		// Thread-local sections share their addresses with the ones that follow.
		if ((header->sh_flags & (SHF_ALLOC | SHF_TLS)) == SHF_ALLOC &&
		    address - header->sh_addr < header->sh_size)
			return op_section_name(elf, header);
	}
	return NULL;
}

size_t op_elf_symbol_size(bool is_64_bit)
{
	return is_64_bit ? sizeof(Elf64_Sym) : sizeof(Elf32_Sym);
}

GElf_Sym op_elf_parse_symbol(struct op_cursor *table, bool is_64_bit)
{
	GElf_Sym symbol = { .st_name = op_cursor_u32(table) };

	if (!is_64_bit) {
		symbol.st_value = op_cursor_u32(table);
		symbol.st_size = op_cursor_u32(table);
	}
	symbol.st_info = op_cursor_u8(table);
	symbol.st_other = op_cursor_u8(table);
	symbol.st_shndx = op_cursor_u16(table);
	if (is_64_bit) {
		symbol.st_value = op_cursor_u64(table);
		symbol.st_size = op_cursor_u64(table);
	}
	return symbol;
}

// The two tables are read whole, since the callers want a handful of names from each image.
static bool find_symbol(const struct op_elf *elf, const GElf_Shdr *table, const char *name,
			bool local, uint64_t *address)
{
	op_auto(op_buffer) struct op_buffer symbols = { 0 };
	op_auto(op_buffer) struct op_buffer names = { 0 };
	size_t size = strlen(name) + 1;
	GElf_Shdr strings;

	if (!op_section_at_index(elf, table->sh_link, &strings) ||
	    !op_elf_read_table(elf, strings.sh_offset, strings.sh_size, &names) ||
	    !op_elf_read_table(elf, table->sh_offset, table->sh_size, &symbols))
		return false;
	for (struct op_cursor cursor = op_cursor_over(symbols.data, symbols.size); cursor.left;) {
		GElf_Sym symbol = op_elf_parse_symbol(&cursor, op_elf_is_64_bit(elf));

		if (!cursor.failed && symbol.st_shndx != SHN_UNDEF &&
		    (local || GELF_ST_BIND(symbol.st_info) != STB_LOCAL) &&
		    symbol.st_name + size <= names.size &&
		    !memcmp(names.data + symbol.st_name, name, size)) {
			*address = symbol.st_value;
			return true;
		}
	}
	return false;
}

bool op_elf_find_export(const struct op_elf *elf, const char *name, uint64_t *address)
{
	GElf_Shdr table;

	// A static program or a kernel has its global symbols only in the second.
	return (op_section_named(elf, ".dynsym", &table) &&
		find_symbol(elf, &table, name, false, address)) ||
	       (op_section_named(elf, ".symtab", &table) &&
		find_symbol(elf, &table, name, false, address));
}

bool op_elf_find_symbol(const struct op_elf *elf, const char *name, uint64_t *address)
{
	GElf_Shdr table;

	return op_section_named(elf, ".symtab", &table) &&
	       find_symbol(elf, &table, name, true, address);
}

struct op_bytes op_notes_build_id(struct op_bytes notes, uint64_t alignment)
{
	struct op_cursor cursor = op_cursor_over(notes.data, notes.size);
	size_t mask = alignment == 8 ? 7 : 3;

	while (cursor.left) {
		uint32_t owner_size = op_cursor_u32(&cursor);
		uint32_t size = op_cursor_u32(&cursor);
		uint32_t type = op_cursor_u32(&cursor);
		struct op_bytes owner = op_cursor_take(&cursor, owner_size);

		op_cursor_take(&cursor, (cursor.left - notes.size) & mask);
		struct op_bytes value = op_cursor_take(&cursor, size);
		if (type == NT_GNU_BUILD_ID && owner.size == 4 && !memcmp(owner.data, "GNU", 4) &&
		    value.size <= OP_BUILD_ID_LIMIT)
			return value;
		op_cursor_take(&cursor, (cursor.left - notes.size) & mask);
	}
	return (struct op_bytes){ 0 };
}
