#include "libop/image/relocatable.h"

#include "libop/base/text.h"
#include "libop/base/vector.h"
#include "libop/image/sections.h"
#include "libop/image/unpack.h"

// Sections in the copy may be unaligned, so everything goes through memcpy().
struct object {
	const struct op_elf *elf;
	struct op_buffer bytes;
	OP_VECTOR(Elf64_Shdr) sections;
	op_u64_vector symbols; // their addresses
};

static void object_cleanup(struct object *object)
{
	op_buffer_cleanup(&object->bytes);
	op_vector_cleanup(&object->sections);
	op_vector_cleanup(&object->symbols);
}

// NULL if the section is not wholly in the file.
static uint8_t *contents(const struct object *object, const Elf64_Shdr *section)
{
	bool inside = section->sh_type != SHT_NOBITS && section->sh_offset <= object->bytes.size &&
		      section->sh_size <= object->bytes.size - section->sh_offset;

	return inside ? object->bytes.data + section->sh_offset : NULL;
}

static struct op_error *copy_file(struct object *object)
{
	enum { STEP = 1 << 20 };

	for (size_t got = STEP; got == STEP; object->bytes.size += got) {
		uint8_t *room = op_buffer_room(&object->bytes, STEP);

		if (!room || object->bytes.size > OP_MODULE_SIZE_LIMIT)
			return op_error_new("it is larger than the limit of 1 GiB");
		got = op_elf_read_offset(object->elf, object->bytes.size, room, STEP);
	}
	op_vector_extend(&object->sections, 1);
	op_section_each(section, object->elf)
		op_vector_push(&object->sections, section.header);
	return NULL;
}

// Relocations apply to the expanded data, which goes at the end of the copy.
static struct op_error *expand_sections(struct object *object)
{
	op_section_each(section, object->elf) {
		Elf64_Shdr *header = &object->sections.items[elf_ndxscn(section.handle)];
		GElf_Chdr packed;
		Elf_Data *data;

		if (!(header->sh_flags & SHF_COMPRESSED))
			continue;
		if (!gelf_getchdr(section.handle, &packed) ||
		    packed.ch_size > OP_MODULE_SIZE_LIMIT ||
		    object->bytes.size + packed.ch_size > OP_MODULE_SIZE_LIMIT ||
		    elf_compress(section.handle, 0, 0) < 0 ||
		    !(data = elf_getdata(section.handle, NULL)))
			return op_error_new("a compressed section is damaged or too large");
		op_buffer_fixed(&object->bytes, 0, -object->bytes.size & 7);
		header->sh_flags &= ~(uint64_t)SHF_COMPRESSED;
		header->sh_offset = object->bytes.size;
		header->sh_size = data->d_size;
		op_buffer_add(&object->bytes, data->d_buf, data->d_size);
	}
	return NULL;
}

// Code comes first, since stripping may change the other sections.
static void place_sections(struct object *object)
{
	enum { TEXT, CODE, DATA, RANKS };
	uint64_t next = 0;

	for (int rank = TEXT; rank < RANKS; rank++) {
		op_vector_each(section, &object->sections) {
			bool text = op_equal(op_section_name(object->elf, section), ".text");
			bool code = section->sh_flags & SHF_EXECINSTR;

			if (!(section->sh_flags & SHF_ALLOC) ||
			    rank != DATA - code - (code && text))
				continue;
			section->sh_addr = next;
			next = (next + section->sh_size + 63) & ~UINT64_C(63);
		}
	}
}

static void place_symbols(struct object *object, const Elf64_Shdr *table)
{
	uint8_t *at = contents(object, table);

	for (size_t i = 0; at && i < table->sh_size / sizeof(Elf64_Sym); i++) {
		Elf64_Sym symbol;

		memcpy(&symbol, at, sizeof(symbol));
		if (symbol.st_shndx < object->sections.count)
			symbol.st_value += object->sections.items[symbol.st_shndx].sh_addr;
		op_vector_push(&object->symbols, symbol.st_value);
		at = mempcpy(at, &symbol, sizeof(symbol));
	}
}

// The width of an absolute relocation, or 0 for the kinds that lines and scopes never use.
static size_t relocation_width(unsigned machine, unsigned type)
{
	if (machine == EM_X86_64)
		return type == R_X86_64_64 ? 8 : type == R_X86_64_32 ? 4 : 0;
	return type == R_AARCH64_ABS64 ? 8 : type == R_AARCH64_ABS32 ? 4 : 0;
}

static void relocate(struct object *object, const Elf64_Shdr *table)
{
	const Elf64_Shdr *target = &object->sections.items[table->sh_info];
	const uint8_t *entries = contents(object, table);
	uint8_t *data = target->sh_flags & SHF_ALLOC ? NULL : contents(object, target);

	for (size_t i = 0; entries && data && i < table->sh_size / sizeof(Elf64_Rela); i++) {
		Elf64_Rela entry;

		memcpy(&entry, entries + i * sizeof(entry), sizeof(entry));
		size_t width =
			relocation_width(op_elf_machine(object->elf), ELF64_R_TYPE(entry.r_info));
		size_t symbol = ELF64_R_SYM(entry.r_info);
		if (symbol >= object->symbols.count || entry.r_offset > target->sh_size ||
		    width > target->sh_size - entry.r_offset)
			continue;
		uint64_t value = object->symbols.items[symbol] + entry.r_addend;
		memcpy(data + entry.r_offset, &value, width);
	}
}

// New tables go at the end, with a segment for each section of code.
static void write_headers(struct object *object, Elf64_Ehdr *header)
{
	op_buffer_fixed(&object->bytes, 0, -object->bytes.size & 7);
	header->e_type = ET_DYN;
	header->e_shoff = object->bytes.size;
	op_buffer_add(&object->bytes, object->sections.items,
		      object->sections.count * sizeof(Elf64_Shdr));
	header->e_phoff = object->bytes.size;
	header->e_phentsize = sizeof(Elf64_Phdr);
	header->e_phnum = 0;
	op_vector_each(section, &object->sections) {
		Elf64_Phdr segment = { .p_type = PT_LOAD,
				       .p_flags = PF_R | PF_X,
				       .p_offset = section->sh_offset,
				       .p_vaddr = section->sh_addr,
				       .p_filesz = section->sh_size };

		if (section->sh_flags & SHF_EXECINSTR && contents(object, section) &&
		    section->sh_size && header->e_phnum < OP_ELF_SEGMENT_LIMIT) {
			op_buffer_add(&object->bytes, &segment, sizeof(segment));
			header->e_phnum++;
		}
	}
	memcpy(object->bytes.data, header, sizeof(*header));
}

struct op_error *op_relocatable_link(struct op_elf **elf)
{
	op_auto(object) struct object object = { .elf = *elf };
	struct op_elf *linked = NULL;
	GElf_Ehdr header;

	if (!gelf_getehdr(op_elf_handle(*elf), &header) || header.e_type != ET_REL)
		return NULL;
	if (!op_elf_is_64_bit(*elf) ||
	    (header.e_machine != EM_X86_64 && header.e_machine != EM_AARCH64))
		return op_error_new("%s is for neither x86-64 nor aarch64", op_elf_name(*elf));
	OP_TRY(op_error_context(copy_file(&object) ?: expand_sections(&object), "cannot read %s",
				op_elf_name(*elf)));
	if (object.bytes.size < sizeof(header))
		return op_error_new("%s changed while it was being read", op_elf_name(*elf));
	place_sections(&object);
	op_vector_each(section, &object.sections)
		if (section->sh_type == SHT_SYMTAB && !object.symbols.count)
			place_symbols(&object, section);
	op_vector_each(section, &object.sections)
		if (section->sh_type == SHT_RELA && section->sh_info < object.sections.count)
			relocate(&object, section);
	write_headers(&object, &header);
	if (object.bytes.failed)
		op_out_of_memory();
	OP_TRY(op_elf_open_memory(op_buffer_bytes(&object.bytes), op_elf_name(*elf), &linked));
	op_elf_free(*elf);
	*elf = linked;
	return NULL;
}

bool op_module_shift(const struct op_elf *module, const char *function, uint64_t address,
		     uint64_t *shift)
{
	size_t found = 0;

	op_section_each(section, module) {
		Elf_Data *table = section.header.sh_type == SHT_SYMTAB ?
					  elf_getdata(section.handle, NULL) :
					  NULL;
		GElf_Sym symbol;

		for (int i = 0; table && gelf_getsym(table, i, &symbol); i++) {
			const char *name = elf_strptr(op_elf_handle(module), section.header.sh_link,
						      symbol.st_name);

			if (name && GELF_ST_TYPE(symbol.st_info) == STT_FUNC &&
			    symbol.st_shndx != SHN_UNDEF && op_equal(name, function)) {
				*shift = address - symbol.st_value;
				found++;
			}
		}
	}
	return found == 1;
}
