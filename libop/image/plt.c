#include "libop/image/plt.h"

#include "libop/base/map.h"
#include "libop/base/text.h"
#include "libop/image/sections.h"

struct reader {
	const struct op_elf *elf;
	const struct op_plt_format *format;
	op_plt_entries *entries;
	struct op_map slots; // to an index in `entries`, plus 1
	struct op_buffer table;
	uint64_t budget; // bytes left to read, since any number of sections may cover the same ones
};

bool op_plt_is_section(const char *name)
{
	return op_equal(name, ".plt") || op_after_prefix(name, ".plt.") || op_equal(name, ".iplt");
}

static const struct op_plt_format *format_of(const struct op_elf *elf)
{
	switch (op_elf_machine(elf)) {
	case EM_X86_64:
		return &op_plt_x86_64;
	case EM_386:
		return &op_plt_i386;
	case EM_AARCH64:
		return &op_plt_aarch64;
	default:
		return NULL;
	}
}

static struct op_cursor read_section(struct reader *reader, const GElf_Shdr *section)
{
	if (section->sh_size > reader->budget)
		return op_cursor_over(NULL, 0);
	reader->budget -= section->sh_size;
	op_elf_read_table(reader->elf, section->sh_offset, section->sh_size, &reader->table);
	return op_cursor_over(reader->table.data, reader->table.size);
}

static void decode_section(struct reader *reader, const GElf_Shdr *section, uint64_t got)
{
	const struct op_plt_format *format = reader->format;
	op_plt_entries *entries = reader->entries;
	size_t first = entries->count;

	for (struct op_cursor code = read_section(reader, section); code.left;) {
		uint64_t address = section->sh_addr + section->sh_size - code.left;
		uint64_t slot = format->slot(code, address, got);

		if (slot) {
			struct op_plt_entry entry = {
				.address = address, .size = OP_MIN(format->most_size, code.left)
			};

			if (entries->count > first) {
				struct op_plt_entry *last = &op_vector_last(entries);

				last->size = OP_MIN(last->size, address - last->address);
			}
			op_map_put(&reader->slots, slot, op_vector_push(entries, entry) + 1);
		}
		op_cursor_take(&code, slot ? format->least_size : format->alignment);
	}
}

static void apply_relocations(struct reader *reader, const GElf_Shdr *section)
{
	size_t word = op_elf_is_64_bit(reader->elf) ? 8 : 4;
	unsigned type_bits = word == 8 ? 32 : 8;

	for (struct op_cursor table = read_section(reader, section); table.left;) {
		uint64_t slot = op_cursor_fixed(&table, word);
		uint64_t info = op_cursor_fixed(&table, word);
		uint64_t addend = section->sh_type == SHT_RELA ? op_cursor_fixed(&table, word) : 0;
		uint64_t index = op_map_get(&reader->slots, slot);

		if (!index || table.failed)
			continue;
		struct op_plt_entry *entry = &reader->entries->items[index - 1];
		entry->symbol = info >> type_bits;
		if (info != reader->format->indirect_relocation)
			continue;
		entry->resolver = addend;
		if (section->sh_type == SHT_REL)
			op_elf_read(reader->elf, slot, &entry->resolver, word);
	}
}

void op_plt_read(const struct op_elf *elf, op_plt_entries *entries)
{
	struct reader reader = { elf, format_of(elf), entries, .budget = OP_ELF_TABLE_LIMIT };
	GElf_Shdr got = { 0 };

	if (!reader.format)
		return;
	if (!op_section_named(elf, ".got.plt", &got))
		op_section_named(elf, ".got", &got);
	op_section_each(section, elf)
		if (op_plt_is_section(op_section_name(elf, &section.header)))
			decode_section(&reader, &section.header, got.sh_addr);
	op_section_each(section, elf)
		if ((section.header.sh_type == SHT_RELA || section.header.sh_type == SHT_REL) &&
		    section.header.sh_flags & SHF_ALLOC)
			apply_relocations(&reader, &section.header);
	op_map_cleanup(&reader.slots);
	op_buffer_cleanup(&reader.table);
}
