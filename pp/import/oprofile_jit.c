#include "pp/import/oprofile_jit.h"

#include <elfutils/libdw.h>

#include "libop/base/intern.h"
#include "libop/base/text.h"
#include "libop/image/sections.h"
#include "libop/session/code.h"
#include "libop/session/scopes.h"

struct symbol {
	uint64_t address;
	uint64_t size;
	uint64_t offset; // of its code in the file, or 0
	const char *name;
	uint64_t id; // 0 until it is stored
};

// It holds until the next line of its table, or else to the end of its code.
struct line {
	uint64_t code; // the address of the code that it belongs to
	uint64_t table; // there is one for each piece of code that was ever loaded
	uint64_t row;
	uint64_t start;
	const char *file;
	int number;
};

struct op_oprofile_jit {
	struct op_elf *elf;
	struct op_intern files;
	OP_VECTOR(struct line) lines; // by code, table and row
	struct op_buffer names;
	OP_VECTOR(struct symbol) symbols; // in order, and not overlapping
};

void op_oprofile_jit_free(struct op_oprofile_jit *jit)
{
	if (!jit)
		return;
	op_intern_cleanup(&jit->files);
	op_vector_cleanup(&jit->lines);
	op_elf_free(jit->elf);
	op_buffer_cleanup(&jit->names);
	op_vector_cleanup(&jit->symbols);
	free(jit);
}

static void add_symbol(struct op_oprofile_jit *jit, const GElf_Sym *entry, bool relocatable)
{
	struct op_cursor names = op_cursor_over(jit->names.data, jit->names.size);
	GElf_Shdr section;

	op_cursor_take(&names, entry->st_name);
	const char *name = op_cursor_string(&names);
	if (!*name || GELF_ST_TYPE(entry->st_info) != STT_FUNC ||
	    !op_section_at_index(jit->elf, entry->st_shndx, &section))
		return;
	uint64_t skip = entry->st_value - (relocatable ? 0 : section.sh_addr);
	if (skip >= section.sh_size || section.sh_size > UINT64_MAX - section.sh_addr)
		return;
	// OProfile writes no sizes, so a symbol runs to the next one or to the section's end.
	uint64_t room = OP_MIN(section.sh_size - skip, UINT32_MAX);
	op_vector_push(
		&jit->symbols,
		((struct symbol){
			.address = section.sh_addr + skip,
			.size = entry->st_size ? OP_MIN(entry->st_size, room) : room,
			.offset = section.sh_type == SHT_NOBITS ? 0 : section.sh_offset + skip,
			.name = name }));
}

static int compare_symbols(const void *left, const void *right)
{
	const struct symbol *a = left;
	const struct symbol *b = right;

	return OP_COMPARE(a->address, b->address) ?: strcmp(a->name, b->name);
}

static bool read_symbols(struct op_oprofile_jit *jit)
{
	op_auto(op_buffer) struct op_buffer table = { 0 };
	bool wide = op_elf_is_64_bit(jit->elf);
	GElf_Shdr symbols;
	GElf_Shdr names;
	GElf_Ehdr header;

	if (!gelf_getehdr(op_elf_handle(jit->elf), &header) ||
	    !op_section_named(jit->elf, ".symtab", &symbols) ||
	    !op_section_at_index(jit->elf, symbols.sh_link, &names) ||
	    !op_elf_read_table(jit->elf, symbols.sh_offset, symbols.sh_size, &table) ||
	    !op_elf_read_table(jit->elf, names.sh_offset, names.sh_size, &jit->names))
		return false;
	struct op_cursor entries = op_cursor_over(table.data, table.size);
	while (entries.left >= op_elf_symbol_size(wide)) {
		GElf_Sym entry = op_elf_parse_symbol(&entries, wide);

		add_symbol(jit, &entry, header.e_type == ET_REL);
	}
	op_vector_sort(&jit->symbols, compare_symbols);
	for (size_t i = 1; i < jit->symbols.count; i++) {
		struct symbol *before = &jit->symbols.items[i - 1];

		before->size = OP_MIN(before->size, before[1].address - before->address);
	}
	return jit->symbols.count;
}

// A table begins at its code's address. Its end is not where the code ends, but repeats a row.
static void add_lines(struct op_oprofile_jit *jit, Dwarf_Lines *rows, size_t count, uint64_t table)
{
	struct line line = { .table = table };

	if (!count || dwarf_lineaddr(dwarf_onesrcline(rows, 0), &line.code))
		return;
	for (; line.row < count; line.row++) {
		Dwarf_Line *row = dwarf_onesrcline(rows, line.row);
		const char *file = dwarf_linesrc(row, NULL, NULL);

		if (!file || dwarf_lineaddr(row, &line.start) || dwarf_lineno(row, &line.number))
			continue;
		line.file = op_intern_string(&jit->files, file);
		op_vector_push(&jit->lines, line);
	}
}

static int compare_lines(const void *left, const void *right)
{
	const struct line *a = left;
	const struct line *b = right;

	if (a->code != b->code)
		return OP_COMPARE(a->code, b->code);
	return OP_COMPARE(a->table, b->table) ?: OP_COMPARE(a->row, b->row);
}

// OProfile's units hold nothing of use, and their abbreviations are malformed, which would have
// libdw search all of them for each line table. This changes only the handle's copy of the headers.
static void hide_units(Elf *handle, const struct op_elf *elf)
{
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(handle, section));) {
		if (gelf_getshdr(section, &header) &&
		    op_equal(op_section_name(elf, &header), ".debug_info")) {
			header.sh_type = SHT_NOBITS;
			gelf_update_shdr(section, &header);
		}
	}
}

static bool read_lines(struct op_oprofile_jit *jit)
{
	GElf_Shdr section;

	if (!op_section_named(jit->elf, ".debug_line", &section) || !section.sh_size)
		return true;
	Elf *handle = op_elf_new_handle(jit->elf);
	hide_units(handle, jit->elf);
	Dwarf *dwarf = dwarf_begin_elf(handle, DWARF_C_READ, NULL);
	Dwarf_CU *unit = NULL;
	int status = dwarf ? 0 : -1;
	for (Dwarf_Off at = 0, next = 0; !status; at = next) {
		Dwarf_Lines *rows;
		size_t count;

		status = dwarf_next_lines(dwarf, at, &next, &unit, NULL, NULL, &rows, &count);
		if (!status)
			add_lines(jit, rows, count, at);
	}
	dwarf_end(dwarf);
	elf_end(handle);
	op_vector_sort(&jit->lines, compare_lines);
	return status > 0;
}

struct op_error *op_oprofile_jit_open(struct op_elf *elf, struct op_oprofile_jit **jit,
				      struct op_error **warning)
{
	op_auto(op_oprofile_jit) struct op_oprofile_jit *opened = op_new(struct op_oprofile_jit);

	opened->elf = elf;
	if (!read_symbols(opened))
		return op_error_new("%s has no symbols that can be read", op_elf_name(elf));
	if (!read_lines(opened))
		*warning = op_error_new("some source lines in %s are damaged", op_elf_name(elf));
	*jit = op_take(&opened);
	return NULL;
}

// OProfile adds "~N" to a repeated name, and "%N" or "#N" where code shared an address.
static char *plain_name(const char *name, uint32_t *flags)
{
	size_t length = strlen(name);

	for (;;) {
		size_t digits = length;

		while (digits && name[digits - 1] >= '0' && name[digits - 1] <= '9')
			digits--;
		if (digits == length || digits < 2 || !strchr("~%#", name[digits - 1]))
			return op_strndup(name, length);
		if (name[digits - 1] == '%')
			*flags |= OP_CODE_UNCERTAIN;
		length = digits - 1;
	}
}

// The lines of one piece of code, with a nameless method for each of its source files.
struct lines {
	struct op_intern files;
	struct op_buffer methods;
	struct op_buffer scopes;
};

static void lines_cleanup(struct lines *lines)
{
	op_intern_cleanup(&lines->files);
	op_buffer_cleanup(&lines->methods);
	op_buffer_cleanup(&lines->scopes);
}

static size_t first_line_from(const struct op_oprofile_jit *jit, uint64_t address)
{
	size_t low = 0;

	for (size_t high = jit->lines.count; low < high;) {
		size_t middle = low + (high - low) / 2;

		if (jit->lines.items[middle].code < address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static void encode_lines(const struct op_oprofile_jit *jit, const struct symbol *symbol,
			 struct lines *lines)
{
	const struct line *all = jit->lines.items;
	size_t first = first_line_from(jit, symbol->address);
	size_t end = first_line_from(jit, symbol->address + 1);
	struct op_scope_range last = { 0 };

	// Where the address was reused, nothing tells whose lines are whose.
	if (first == end || all[first].table != all[end - 1].table)
		return;
	for (size_t i = first; i < end; i++) {
		uint64_t until = i + 1 < end ? all[i + 1].start - symbol->address : symbol->size;
		struct op_scope scope = {
			op_intern_add(&lines->files, all[i].file, strlen(all[i].file)) - 1,
			all[i].number
		};

		op_scopes_put(&lines->scopes, &last, OP_MIN(until, symbol->size), &scope,
			      scope.position > 0);
	}
}

static void store(struct op_oprofile_jit *jit, struct symbol *symbol, uint64_t *last_id,
		  struct op_buffer *records)
{
	struct op_code code = { .address = symbol->address, .size = symbol->size };
	op_auto_free char *name = plain_name(symbol->name, &code.flags);
	op_auto(op_buffer) struct op_buffer bytes = { 0 };
	op_auto(lines) struct lines lines = { 0 };

	if (symbol->size <= OP_CODE_SIZE_LIMIT && symbol->offset)
		op_elf_read_table(jit->elf, symbol->offset, symbol->size, &bytes);
	encode_lines(jit, symbol, &lines);
	op_vector_each(file, &lines.files.entries) {
		op_method_put(records,
			      &(struct op_method){ .id = ++*last_id,
						   .name = "",
						   .file = file->data,
						   .flags = OP_METHOD_POSITIONS_ARE_LINES });
		op_buffer_varint(&lines.methods, *last_id);
	}
	code.id = symbol->id = ++*last_id;
	code.name = name;
	code.bytes = op_buffer_bytes(&bytes);
	code.methods = op_buffer_bytes(&lines.methods);
	code.scopes = op_buffer_bytes(&lines.scopes);
	op_code_put(records, &code);
}

static int compare_to_symbol(const void *key, const void *item)
{
	uint64_t address = *(const uint64_t *)key;
	const struct symbol *symbol = item;

	return address < symbol->address ? -1 : address - symbol->address >= symbol->size;
}

bool op_oprofile_jit_frame(struct op_oprofile_jit *jit, uint64_t address, uint64_t *last_id,
			   struct op_buffer *records, struct op_frame *frame)
{
	struct symbol *symbol = bsearch(&address, jit->symbols.items, jit->symbols.count,
					sizeof(*symbol), compare_to_symbol);

	if (!symbol)
		return false;
	if (!symbol->id)
		store(jit, symbol, last_id, records);
	*frame = (struct op_frame){ OP_FRAME_CODE, symbol->id, address - symbol->address };
	return true;
}
