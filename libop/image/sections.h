// The raw contents of an image, for the code that parses its tables.
#pragma once

#include <gelf.h>

#include "libop/image/elf.h"

enum { OP_ELF_SEGMENT_LIMIT = 256, OP_ELF_NOTES_LIMIT = 64 << 10 };

// Like op_elf_open_memory(), for bytes that hold a file's headers and tables but not its segments.
OP_CHECK struct op_error *op_elf_open_outline(struct op_bytes bytes, const char *name,
					      struct op_elf **elf);
// Another handle on the image, or NULL. libelf keeps what it reads until elf_end().
Elf *op_elf_new_handle(const struct op_elf *elf);
// The number of bytes copied from a file offset.
size_t op_elf_read_offset(const struct op_elf *elf, uint64_t offset, void *data, size_t size);
// Replaces the buffer's contents. False, and empty, if cut short or over OP_ELF_TABLE_LIMIT.
bool op_elf_read_table(const struct op_elf *elf, uint64_t offset, uint64_t size,
		       struct op_buffer *table);

// All zeros stands before the first section.
struct op_section {
	Elf_Scn *handle;
	GElf_Shdr header;
};

bool op_section_next(const struct op_elf *elf, struct op_section *section);
#define op_section_each(section, elf) \
	for (struct op_section section = { 0 }; op_section_next(elf, &(section));)

bool op_section_at_index(const struct op_elf *elf, size_t index, GElf_Shdr *header);
// The first section with this name and with contents.
bool op_section_named(const struct op_elf *elf, const char *name, GElf_Shdr *header);
// "" if it is unreadable.
const char *op_section_name(const struct op_elf *elf, const GElf_Shdr *header);

size_t op_elf_symbol_size(bool is_64_bit);
GElf_Sym op_elf_parse_symbol(struct op_cursor *table, bool is_64_bit);
// The GNU build-id among notes that are padded to `alignment`; empty if there is none.
struct op_bytes op_notes_build_id(struct op_bytes notes, uint64_t alignment);
