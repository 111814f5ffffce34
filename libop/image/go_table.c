#include "libop/image/go_table.h"

#include "libop/image/sections.h"

#define GO_1_18 0xfffffff0
#define GO_1_20 0xfffffff1

enum {
	HEADER_SIZE = 72,
	RECORD_SIZE = 44, // of a function's record, as far as it is read
	FLAG_TOP_FRAME = 1,
	FLAG_SP_WRITE = 2,
	MODULE_TEXT = 22 * 8, // where runtime.moduledata has the start of the code
	FRAME_SIZES_LIMIT = 4096,
	FRAME_LIMIT = 1 << 30,
	SEARCH_STEP = 16 << 10,
};

// Both are relative: to the start of the code, and to the index.
struct index_entry {
	uint32_t address;
	uint32_t record;
};

struct op_go_table {
	const struct op_elf *elf;
	uint32_t magic;
	uint8_t instruction_size;
	uint64_t text;
	uint64_t names; // these three are file offsets
	uint64_t values;
	uint64_t records;
	size_t count;
	struct op_buffer index; // has one more entry, for the end of the last function
};

static const struct index_entry *entries(const struct op_go_table *table)
{
	return (const struct index_entry *)table->index.data;
}

// Since Go 1.26 the header leaves this out.
static uint64_t text_of_module(const struct op_elf *elf)
{
	GElf_Shdr module;
	uint64_t text = 0;

	if (op_section_named(elf, ".go.module", &module))
		op_elf_read(elf, module.sh_addr + MODULE_TEXT, &text, sizeof(text));
	return text;
}

static bool lies_in_code(const struct op_go_table *table)
{
	const struct op_elf_segment *code = op_elf_segment_at(table->elf, table->text);

	return code && code->executable &&
	       entries(table)[table->count].address <= code->size - (table->text - code->address);
}

static struct op_go_table *open_at(const struct op_elf *elf, uint64_t offset)
{
	op_auto(op_go_table) struct op_go_table *table = op_new(struct op_go_table);
	uint8_t bytes[HEADER_SIZE];
	struct op_cursor header =
		op_cursor_over(bytes, op_elf_read_offset(elf, offset, bytes, sizeof(bytes)));

	table->elf = elf;
	table->magic = op_cursor_u32(&header);
	uint16_t padding = op_cursor_u16(&header);
	table->instruction_size = op_cursor_u8(&header);
	uint8_t pointer_size = op_cursor_u8(&header);
	table->count = op_cursor_u64(&header);
	op_cursor_u64(&header); // the number of files
	table->text = op_cursor_u64(&header) ?: text_of_module(elf);
	table->names = offset + op_cursor_u64(&header);
	op_cursor_take(&header, 16); // where the files' names are
	table->values = offset + op_cursor_u64(&header);
	table->records = offset + op_cursor_u64(&header);
	if (header.failed || (table->magic != GO_1_18 && table->magic != GO_1_20) || padding ||
	    pointer_size != 8 || table->count > OP_ELF_TABLE_LIMIT ||
	    !op_elf_read_table(elf, table->records, (table->count + 1) * sizeof(struct index_entry),
			       &table->index) ||
	    !lies_in_code(table))
		return NULL;
	return op_take(&table);
}

// Gives up after the first likely header, so that a file full of them costs no more.
static struct op_go_table *search(const struct op_elf *elf, const GElf_Shdr *section)
{
	uint64_t words[SEARCH_STEP / 8];

	for (uint64_t at = 0; at < OP_MIN(section->sh_size, OP_ELF_TABLE_LIMIT);
	     at += SEARCH_STEP) {
		size_t size = op_elf_read_offset(elf, section->sh_offset + at, words, SEARCH_STEP);

		for (size_t i = 0; i < size / 8; i++) {
			// All but the size of an instruction.
			uint64_t fixed = words[i] & ~(UINT64_C(0xff) << 48);

			if (fixed == (UINT64_C(8) << 56 | GO_1_18) ||
			    fixed == (UINT64_C(8) << 56 | GO_1_20))
				return open_at(elf, section->sh_offset + at + 8 * i);
		}
		if (size < SEARCH_STEP)
			break;
	}
	return NULL;
}

struct op_go_table *op_go_table_open(const struct op_elf *elf)
{
	GElf_Shdr section;

	if (op_section_named(elf, ".gopclntab", &section) ||
	    op_section_named(elf, ".data.rel.ro.gopclntab", &section))
		return open_at(elf, section.sh_offset);
	// The system's linker merges that second section with its neighbours.
	if (op_section_named(elf, ".go.buildinfo", &section) &&
	    op_section_named(elf, ".data.rel.ro", &section))
		return search(elf, &section);
	return NULL;
}

void op_go_table_free(struct op_go_table *table)
{
	if (table)
		op_buffer_cleanup(&table->index);
	free(table);
}

bool op_go_table_find(const struct op_go_table *table, uint64_t address,
		      struct op_go_function *function)
{
	const struct index_entry *entry = entries(table);
	uint64_t relative = address - table->text;
	uint8_t bytes[RECORD_SIZE];

	if (relative < entry->address || relative >= entry[table->count].address)
		return false;
	for (size_t count = table->count; count > 1;) {
		size_t half = count / 2;
		bool is_later = entry[half].address <= relative;

		entry += is_later ? half : 0;
		count = is_later ? count - half : half;
	}
	struct op_cursor record =
		op_cursor_over(bytes, op_elf_read_offset(table->elf, table->records + entry->record,
							 bytes, sizeof(bytes)));
	uint32_t start = op_cursor_u32(&record);
	uint32_t name = op_cursor_u32(&record);
	op_cursor_take(&record, 8);
	uint32_t frame_sizes = op_cursor_u32(&record);
	op_cursor_take(&record, table->magic == GO_1_18 ? 17 : 21);
	uint8_t flags = op_cursor_u8(&record);

	*function = (struct op_go_function){
		.address = table->text + start,
		.size = entry[1].address - start,
		.name = table->names + name,
		.frame_sizes = frame_sizes ? table->values + frame_sizes : 0,
		.is_outermost = flags & FLAG_TOP_FRAME,
		.switches_stack = flags & FLAG_SP_WRITE,
	};
	return !record.failed && start == entry->address;
}

bool op_go_is_named(const struct op_go_table *table, const struct op_go_function *function,
		    const char *name)
{
	size_t size = strlen(name) + 1;
	op_auto_free char *found = op_alloc(size, 1);

	return op_elf_read_offset(table->elf, function->name, found, size) == size &&
	       !memcmp(found, name, size);
}

bool op_go_frame_size(const struct op_go_table *table, const struct op_go_function *function,
		      uint64_t address, int32_t *size)
{
	uint8_t bytes[FRAME_SIZES_LIMIT];
	uint64_t end = function->address;
	int64_t value = -1;

	if (!function->frame_sizes)
		return false;
	// Pairs of a change to the value and the number of instructions for which it then holds.
	struct op_cursor pairs = op_cursor_over(
		bytes, op_elf_read_offset(table->elf, function->frame_sizes, bytes, sizeof(bytes)));
	do {
		int64_t change = op_cursor_zigzag(&pairs);

		if (!change || change < -FRAME_LIMIT || change > FRAME_LIMIT)
			return false;
		value += change;
		end += (uint64_t)op_cursor_varint32(&pairs) * table->instruction_size;
	} while (end <= address);
	*size = (int32_t)value;
	return !pairs.failed && value >= 0 && value < FRAME_LIMIT;
}
