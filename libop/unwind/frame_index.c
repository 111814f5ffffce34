#include "libop/unwind/frame_index.h"

#include <dwarf.h>

#include "libop/image/sections.h"

enum {
	HEADER_SIZE = 12,
	ROW_SIZE = 8, // where a function starts, and where its description is
	LENGTH_SIZE = 4,
	USUAL_ENTRY_SIZE = 256,
	ENTRY_LIMIT = 1 << 20,
};

// By its segment, since a file may have lost its section headers.
static bool find_index(const struct op_elf *elf, GElf_Phdr *segment)
{
	for (int i = 0; i < OP_ELF_SEGMENT_LIMIT && gelf_getphdr(op_elf_handle(elf), i, segment);
	     i++)
		if (segment->p_type == PT_GNU_EH_FRAME)
			return true;
	return false;
}

bool op_frame_index_open(struct op_frame_index *index, const struct op_elf *elf)
{
	static const uint8_t usual[] = { 1, DW_EH_PE_pcrel | DW_EH_PE_sdata4, DW_EH_PE_udata4,
					 DW_EH_PE_datarel | DW_EH_PE_sdata4 };
	GElf_Phdr segment;

	*index = (struct op_frame_index){ .elf = elf };
	if (!op_elf_is_64_bit(elf) || !find_index(elf, &segment) ||
	    !op_elf_read_table(elf, segment.p_offset, segment.p_filesz, &index->bytes))
		return false;
	struct op_cursor cursor = op_cursor_over(index->bytes.data, index->bytes.size);
	op_cursor_take(&cursor, HEADER_SIZE - sizeof(index->count));
	uint32_t count = op_cursor_u32(&cursor);
	if (cursor.failed || memcmp(index->bytes.data, usual, sizeof(usual)) != 0 || !count ||
	    count > cursor.left / ROW_SIZE) {
		op_frame_index_cleanup(index);
		return false;
	}
	index->address = segment.p_vaddr;
	index->count = count;
	return true;
}

void op_frame_index_cleanup(struct op_frame_index *index)
{
	op_buffer_cleanup(&index->bytes);
	op_buffer_cleanup(&index->shared);
	index->count = 0;
}

static uint64_t cell(const struct op_frame_index *index, size_t row, size_t column)
{
	int32_t distance;

	memcpy(&distance,
	       index->bytes.data + HEADER_SIZE + row * ROW_SIZE + column * sizeof(distance),
	       sizeof(distance));
	return index->address + distance;
}

// Gives the entry's second field: for a function, the distance back to the part that it shares.
static uint32_t read_entry(const struct op_elf *elf, uint64_t address, struct op_buffer *entry)
{
	uint8_t start[USUAL_ENTRY_SIZE];
	size_t got = op_elf_read(elf, address, start, sizeof(start));
	struct op_cursor cursor = op_cursor_over(start, got);
	uint64_t size = (uint64_t)op_cursor_u32(&cursor) + LENGTH_SIZE;
	uint32_t link = op_cursor_u32(&cursor);
	uint64_t offset;

	if (cursor.failed || size < LENGTH_SIZE + sizeof(link) || size > ENTRY_LIMIT)
		return 0;
	if (size <= got)
		op_buffer_add(entry, start, size);
	else if (op_elf_address_to_offset(elf, address, &offset))
		op_elf_read_table(elf, offset, size, entry);
	return link;
}

static bool read_shared(struct op_frame_index *index, uint64_t address)
{
	if (!index->shared.size || address != index->shared_address) {
		index->shared_address = address;
		op_buffer_clear(&index->shared);
		if (read_entry(index->elf, address, &index->shared))
			op_buffer_clear(&index->shared);
	}
	return index->shared.size;
}

void op_frame_index_read(struct op_frame_index *index, const struct op_cpu *cpu, uint64_t address,
			 struct op_eh_frame *piece)
{
	op_auto(op_buffer) struct op_buffer function = { 0 };
	op_auto(op_buffer) struct op_buffer table = { 0 };
	size_t low = 0;

	for (size_t high = index->count; low < high;) {
		size_t middle = low + (high - low) / 2;

		if (cell(index, middle, 0) <= address)
			low = middle + 1;
		else
			high = middle;
	}
	if (!low)
		return;
	uint64_t place = cell(index, low - 1, 1);
	uint32_t link = read_entry(index->elf, place, &function);
	if (!link || !function.size || !read_shared(index, place + LENGTH_SIZE - link))
		return;
	// The function's entry keeps its address, to which its fields are relative.
	uint32_t shared_size = index->shared.size;
	link = shared_size + LENGTH_SIZE;
	memcpy(function.data + LENGTH_SIZE, &link, sizeof(link));
	op_buffer_add(&table, index->shared.data, shared_size);
	op_buffer_add(&table, function.data, function.size);
	op_eh_frame_open(piece, cpu, op_buffer_bytes(&table), place - shared_size);
}
