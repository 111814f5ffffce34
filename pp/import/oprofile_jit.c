#include "pp/import/oprofile_jit.h"

#include "libop/base/intern.h"
#include "libop/image/dwarf.h"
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

struct op_oprofile_jit {
	struct op_elf *elf;
	struct op_dwarf *dwarf;
	struct op_buffer names;
	OP_VECTOR(struct symbol) symbols; // in order, and not overlapping
};

void op_oprofile_jit_free(struct op_oprofile_jit *jit)
{
	if (!jit)
		return;
	op_dwarf_free(jit->dwarf);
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

struct op_error *op_oprofile_jit_open(struct op_elf *elf, struct op_oprofile_jit **jit,
				      struct op_error **warning)
{
	op_auto(op_oprofile_jit) struct op_oprofile_jit *opened = op_new(struct op_oprofile_jit);

	opened->elf = elf;
	if (!read_symbols(opened))
		return op_error_new("%s has no symbols that can be read", op_elf_name(elf));
	*warning = op_dwarf_open(elf, OP_DWARF_REPORTING_LIMIT, &opened->dwarf);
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

// Line 0 if it is unknown.
static struct op_scope scope_at(struct op_dwarf *dwarf, uint64_t address, struct lines *lines)
{
	struct op_place_info place;

	if (!op_dwarf_place(dwarf, address, &place) || place.positions[0].line > INT32_MAX)
		return (struct op_scope){ 0 };
	const char *file = place.positions[0].file;
	return (struct op_scope){ op_intern_add(&lines->files, file, strlen(file)) - 1,
				  (int32_t)place.positions[0].line };
}

static void read_lines(struct op_dwarf *dwarf, const struct symbol *symbol, struct lines *lines)
{
	struct op_scope_range last = { 0 };
	struct op_scope open = { 0 };

	for (uint32_t at = 0; at <= symbol->size; at++) {
		struct op_scope scope = at < symbol->size ?
						scope_at(dwarf, symbol->address + at, lines) :
						(struct op_scope){ 0 };

		if (scope.method != open.method || scope.position != open.position)
			op_scopes_put(&lines->scopes, &last, at, &open, open.position != 0);
		open = scope;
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
	if (symbol->size <= OP_CODE_SIZE_LIMIT && jit->dwarf)
		read_lines(jit->dwarf, symbol, &lines);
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
