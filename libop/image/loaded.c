#include "libop/image/loaded.h"

#include "libop/image/sections.h"

enum { DYNAMIC_LIMIT = 64 << 10 };

struct library {
	struct op_memory_reader memory;
	bool is_64_bit;
	uint16_t machine;
	uint64_t base;
	uint64_t bias; // from the file's addresses to the process's
	uint64_t end; // of its segments in the process
	size_t segment_count;
	Elf64_Phdr segments[OP_ELF_SEGMENT_LIMIT];
	uint64_t symbols, strings, strings_size, hash, gnu_hash;
};

static bool read_into(const struct library *library, uint64_t address, void *data, size_t size)
{
	return library->memory.read(library->memory.context, address, data, size);
}

static bool append(const struct library *library, uint64_t address, uint64_t size,
		   struct op_buffer *out)
{
	uint8_t *room = size <= OP_LOADED_TABLE_LIMIT ? op_buffer_room(out, size) : NULL;

	if (!room || !read_into(library, address, room, size))
		return false;
	out->size += size;
	return true;
}

static bool read_segment(const struct library *library, uint64_t table, size_t index,
			 Elf64_Phdr *segment)
{
	Elf32_Phdr narrow;

	if (library->is_64_bit)
		return read_into(library, table + index * sizeof(*segment), segment,
				 sizeof(*segment));
	if (!read_into(library, table + index * sizeof(narrow), &narrow, sizeof(narrow)))
		return false;
	*segment = (Elf64_Phdr){ narrow.p_type,	 narrow.p_flags,  narrow.p_offset, narrow.p_vaddr,
				 narrow.p_paddr, narrow.p_filesz, narrow.p_memsz,  narrow.p_align };
	return true;
}

static bool read_headers(struct library *library)
{
	union {
		Elf32_Ehdr narrow;
		Elf64_Ehdr wide;
	} header;
	bool placed = false;

	if (!read_into(library, library->base, &header, sizeof(header)) ||
	    memcmp(header.wide.e_ident, ELFMAG, SELFMAG) != 0)
		return false;
	library->is_64_bit = header.wide.e_ident[EI_CLASS] == ELFCLASS64;
	library->machine = header.wide.e_machine;
	library->segment_count = library->is_64_bit ? header.wide.e_phnum : header.narrow.e_phnum;
	uint64_t table = library->is_64_bit ? header.wide.e_phoff : header.narrow.e_phoff;
	if (library->segment_count > OP_ELF_SEGMENT_LIMIT)
		return false;
	for (size_t i = 0; i < library->segment_count; i++) {
		Elf64_Phdr *segment = &library->segments[i];

		if (!read_segment(library, library->base + table, i, segment))
			return false;
		if (segment->p_type != PT_LOAD)
			continue;
		if (!placed)
			library->bias = library->base - (segment->p_vaddr - segment->p_offset);
		placed = true;
		library->end = library->bias + segment->p_vaddr + segment->p_memsz;
	}
	return placed;
}

static void read_dynamic(struct library *library, const Elf64_Phdr *segment)
{
	op_auto(op_buffer) struct op_buffer bytes = { 0 };
	size_t word = library->is_64_bit ? 8 : 4;

	append(library, library->bias + segment->p_vaddr, OP_MIN(segment->p_filesz, DYNAMIC_LIMIT),
	       &bytes);
	struct op_cursor cursor = op_cursor_over(bytes.data, bytes.size);
	for (uint64_t tag; (tag = op_cursor_fixed(&cursor, word)) != DT_NULL;) {
		uint64_t value = op_cursor_fixed(&cursor, word);
		// glibc relocates these in place; musl does not, and nobody does in the vDSO.
		bool relocated = value >= library->base && value < library->end;
		uint64_t address = relocated ? value : value + library->bias;

		if (tag == DT_SYMTAB)
			library->symbols = address;
		else if (tag == DT_STRTAB)
			library->strings = address;
		else if (tag == DT_STRSZ)
			library->strings_size = value;
		else if (tag == DT_HASH)
			library->hash = address;
		else if (tag == DT_GNU_HASH)
			library->gnu_hash = address;
	}
}

// The GNU table states no count: the last symbol ends the chain that starts last.
static uint64_t count_by_gnu_hash(const struct library *library)
{
	op_auto(op_buffer) struct op_buffer buckets = { 0 };
	struct {
		uint32_t buckets, first_symbol, filter_words, shift;
	} header;
	uint64_t last = 0;

	if (!read_into(library, library->gnu_hash, &header, sizeof(header)))
		return 0;
	uint64_t at = library->gnu_hash + sizeof(header) +
		      (uint64_t)header.filter_words * (library->is_64_bit ? 8 : 4);
	append(library, at, header.buckets * sizeof(uint32_t), &buckets);
	for (struct op_cursor cursor = op_cursor_over(buckets.data, buckets.size); cursor.left;) {
		uint32_t start = op_cursor_u32(&cursor);

		last = OP_MAX(last, start);
	}
	if (!last || last < header.first_symbol)
		return header.first_symbol;
	for (uint32_t hash; last < OP_LOADED_TABLE_LIMIT / sizeof(Elf32_Sym); last++) {
		if (!read_into(library, at + buckets.size + (last - header.first_symbol) * 4, &hash,
			       sizeof(hash)))
			break;
		if (hash & 1)
			return last + 1;
	}
	return 0;
}

static uint64_t count_symbols(const struct library *library)
{
	uint32_t sizes[2];

	if (library->hash && read_into(library, library->hash, sizes, sizeof(sizes)))
		return sizes[1];
	return library->gnu_hash ? count_by_gnu_hash(library) : 0;
}

static size_t align(struct op_buffer *out)
{
	op_buffer_fixed(out, 0, -out->size & 7);
	return out->size;
}

// Copies the notes, and points their segments at the copies.
static void put_notes(struct library *library, struct op_buffer *out)
{
	for (size_t i = 0; i < library->segment_count; i++) {
		Elf64_Phdr *segment = &library->segments[i];

		if (segment->p_type != PT_NOTE)
			continue;
		segment->p_offset = align(out);
		if (segment->p_filesz > OP_ELF_NOTES_LIMIT ||
		    !append(library, library->bias + segment->p_vaddr, segment->p_filesz, out))
			segment->p_filesz = 0;
	}
}

static void put_segment(struct op_buffer *out, const Elf64_Phdr *wide, bool is_64_bit)
{
	Elf32_Phdr narrow = { wide->p_type,   wide->p_offset, wide->p_vaddr, wide->p_paddr,
			      wide->p_filesz, wide->p_memsz,  wide->p_flags, wide->p_align };

	if (is_64_bit)
		op_buffer_add(out, wide, sizeof(*wide));
	else
		op_buffer_add(out, &narrow, sizeof(narrow));
}

static void put_section(struct op_buffer *out, const Elf64_Shdr *wide, bool is_64_bit)
{
	Elf32_Shdr narrow = { .sh_name = wide->sh_name,
			      .sh_type = wide->sh_type,
			      .sh_offset = wide->sh_offset,
			      .sh_size = wide->sh_size,
			      .sh_link = wide->sh_link };

	if (is_64_bit)
		op_buffer_add(out, wide, sizeof(*wide));
	else
		op_buffer_add(out, &narrow, sizeof(narrow));
}

enum { NO_SECTION, SYMBOLS, STRINGS, SECTION_NAMES, SECTION_COUNT };

// Writes over the room that was left at the start.
static void put_header(const struct library *library, uint64_t segments, uint64_t sections,
		       struct op_buffer *out)
{
	bool wide = library->is_64_bit;
	size_t word = wide ? 8 : 4;
	size_t size = out->size;
	const uint8_t ident[EI_NIDENT] = {
		ELFMAG0,     ELFMAG1,	ELFMAG2, ELFMAG3, wide ? ELFCLASS64 : ELFCLASS32,
		ELFDATA2LSB, EV_CURRENT
	};

	out->size = 0;
	op_buffer_add(out, ident, sizeof(ident));
	op_buffer_fixed(out, ET_DYN, 2);
	op_buffer_fixed(out, library->machine, 2);
	op_buffer_fixed(out, EV_CURRENT, 4);
	op_buffer_fixed(out, 0, word); // the entry point
	op_buffer_fixed(out, segments, word);
	op_buffer_fixed(out, sections, word);
	op_buffer_fixed(out, 0, 4); // flags
	op_buffer_fixed(out, wide ? sizeof(Elf64_Ehdr) : sizeof(Elf32_Ehdr), 2);
	op_buffer_fixed(out, wide ? sizeof(Elf64_Phdr) : sizeof(Elf32_Phdr), 2);
	op_buffer_fixed(out, library->segment_count, 2);
	op_buffer_fixed(out, wide ? sizeof(Elf64_Shdr) : sizeof(Elf32_Shdr), 2);
	op_buffer_fixed(out, SECTION_COUNT, 2);
	op_buffer_fixed(out, SECTION_NAMES, 2);
	out->size = size;
}

// Makes an ELF file of the library's own class, so that its symbols can be copied as they are.
static bool put_outline(struct library *library, struct op_buffer *out)
{
	static const char names[] = "\0.dynsym";
	Elf64_Shdr sections[SECTION_COUNT] = {
		[SYMBOLS] = { .sh_name = 1, .sh_type = SHT_DYNSYM, .sh_link = STRINGS },
		[STRINGS] = { .sh_type = SHT_STRTAB, .sh_size = library->strings_size },
		[SECTION_NAMES] = { .sh_type = SHT_STRTAB, .sh_size = sizeof(names) },
	};

	op_buffer_add(out, &(Elf64_Ehdr){ 0 }, sizeof(Elf64_Ehdr));
	put_notes(library, out);
	sections[SYMBOLS].sh_size = count_symbols(library) * op_elf_symbol_size(library->is_64_bit);
	sections[SYMBOLS].sh_offset = align(out);
	if (!library->symbols || !append(library, library->symbols, sections[SYMBOLS].sh_size, out))
		return false;
	sections[STRINGS].sh_offset = out->size;
	if (!append(library, library->strings, library->strings_size, out))
		return false;
	sections[SECTION_NAMES].sh_offset = out->size;
	op_buffer_add(out, names, sizeof(names));

	size_t segment_table = align(out);
	for (size_t i = 0; i < library->segment_count; i++)
		put_segment(out, &library->segments[i], library->is_64_bit);
	size_t section_table = align(out);
	for (size_t i = 0; i < SECTION_COUNT; i++)
		put_section(out, &sections[i], library->is_64_bit);
	put_header(library, segment_table, section_table, out);
	return !out->failed;
}

struct op_error *op_elf_open_loaded(struct op_memory_reader memory, uint64_t base, const char *name,
				    struct op_elf **elf)
{
	op_auto(op_buffer) struct op_buffer outline = { 0 };
	struct library library = { .memory = memory, .base = base };

	if (!read_headers(&library))
		return op_error_new("cannot read the ELF headers of %s from memory", name);
	for (size_t i = 0; i < library.segment_count; i++)
		if (library.segments[i].p_type == PT_DYNAMIC)
			read_dynamic(&library, &library.segments[i]);
	if (!put_outline(&library, &outline))
		return op_error_new("cannot read the exported symbols of %s from memory", name);
	return op_elf_open_outline(op_buffer_bytes(&outline), name, elf);
}
