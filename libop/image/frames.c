#include "libop/image/frames.h"

#include <dwarf.h>

#include "libop/base/map.h"
#include "libop/image/sections.h"

enum { FORMAT_MASK = 0x0f, KNOWN = 0x100 };

uint64_t op_frames_read_address(struct op_cursor *cursor, unsigned encoding, bool is_64_bit)
{
	switch (encoding & FORMAT_MASK) {
	case DW_EH_PE_absptr:
		return op_cursor_fixed(cursor, is_64_bit ? 8 : 4);
	case DW_EH_PE_udata4:
		return op_cursor_u32(cursor);
	case DW_EH_PE_sdata4:
		return (int32_t)op_cursor_u32(cursor);
	case DW_EH_PE_udata8:
	case DW_EH_PE_sdata8:
		return op_cursor_u64(cursor);
	default:
		op_cursor_fail(cursor);
		return 0;
	}
}

unsigned op_frames_address_encoding(const Dwarf_CIE *cie, bool is_64_bit)
{
	const char *letters = cie->augmentation;
	unsigned encoding = DW_EH_PE_absptr;

	// Without a size, only the mark of a signal frame is known to have no data.
	if (letters[0] != 'z')
		return letters[strspn(letters, "S")] ? DW_EH_PE_omit : encoding;
	struct op_cursor data = op_cursor_over(cie->augmentation_data, cie->augmentation_data_size);
	for (const char *letter = letters + 1; *letter; letter++) {
		if (*letter == 'R')
			encoding = op_cursor_u8(&data);
		else if (*letter == 'P')
			op_frames_read_address(&data, op_cursor_u8(&data), is_64_bit);
		else if (*letter == 'L')
			op_cursor_u8(&data);
	}
	return data.failed ? DW_EH_PE_omit : encoding;
}

// `address` is where the description's fields are loaded.
static void add_bounds(struct op_ranges *bounds, const Dwarf_FDE *fde, uint64_t address,
		       unsigned encoding, bool is_64_bit)
{
	struct op_cursor fields = op_cursor_over(fde->start, fde->end - fde->start);
	uint64_t start = op_frames_read_address(&fields, encoding, is_64_bit);
	uint64_t size = op_frames_read_address(&fields, encoding, is_64_bit);
	unsigned base = encoding & ~FORMAT_MASK;

	if (base == DW_EH_PE_pcrel)
		start += address;
	else if (base != DW_EH_PE_absptr)
		return;
	if (!fields.failed && start && start + size > start &&
	    !op_ranges_overlap(bounds, start, start + size))
		op_ranges_insert(bounds, (struct op_range){ start, start + size, 0 });
}

void op_frames_read_bounds(const struct op_elf *elf, struct op_ranges *bounds)
{
	op_auto(op_buffer) struct op_buffer table = { 0 };
	op_auto(op_map) struct op_map encodings = { 0 };
	const unsigned char *ident = (unsigned char *)elf_getident(op_elf_handle(elf), NULL);
	bool is_64_bit = op_elf_is_64_bit(elf);
	GElf_Shdr section;

	if (!op_section_named(elf, ".eh_frame", &section) ||
	    !op_elf_read_table(elf, section.sh_offset, section.sh_size, &table))
		return;
	Elf_Data data = { .d_buf = table.data, .d_size = table.size, .d_type = ELF_T_BYTE };
	Dwarf_CFI_Entry entry;
	for (Dwarf_Off at = 0, next; !dwarf_next_cfi(ident, &data, true, at, &next, &entry);
	     at = next) {
		if (dwarf_cfi_cie_p(&entry)) {
			op_map_put(&encodings, at,
				   KNOWN | op_frames_address_encoding(&entry.cie, is_64_bit));
			continue;
		}
		uint64_t encoding = op_map_get(&encodings, entry.fde.CIE_pointer);
		if (encoding && entry.fde.start <= entry.fde.end)
			add_bounds(bounds, &entry.fde,
				   section.sh_addr + (entry.fde.start - table.data),
				   encoding & ~KNOWN, is_64_bit);
	}
}
