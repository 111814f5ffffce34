#include "libop/image/symbols.h"

#include "libop/base/sort.h"
#include "libop/base/intern.h"
#include "libop/base/text.h"
#include "libop/image/frames.h"
#include "libop/image/go_table.h"
#include "libop/image/loaded.h"
#include "libop/image/plt.h"
#include "libop/image/sections.h"
#include "libop/image/unpack.h"

enum { NAME_LIMIT = 64 << 10, NAME_STEP = 256, ALIAS_LIMIT = 64, TABLE_LIMIT = 8 };

// Names stay in the file until a lookup wants them: most never are, and they are most of the size.
struct table {
	const struct op_elf *elf;
	GElf_Shdr symbols;
	GElf_Shdr strings;
};

struct entry {
	uint64_t address;
	uint64_t reach; // the furthest end of this entry and all before it
	uint32_t size;
	uint32_t name; // an offset in its table's strings
	uint32_t chosen; // the id of the best name among it and its aliases, once known
	uint8_t table;
	bool local;
};

typedef OP_VECTOR(struct entry) entry_vector;

struct op_symbols {
	const struct op_elf *elf;
	struct op_elf *outline; // stands in for an image without section headers
	struct op_elf *mini_debug;
	OP_VECTOR(struct table) tables;
	entry_vector functions; // by address, then from the largest to the smallest
	entry_vector labels; // functions of no stated size
	struct op_intern names;

	bool plt_read;
	op_plt_entries plt_entries;
	struct op_ranges plt; // to an index in plt_entries
	bool frames_read;
	struct op_ranges frames;
	struct op_go_table *go;
};

// Reads at most `limit` bytes of the file. Leaves out the version in "name@VERSION".
static const char *read_name_at(struct op_symbols *symbols, const struct op_elf *elf,
				uint64_t offset, uint64_t limit)
{
	op_auto(op_buffer) struct op_buffer text = { 0 };

	while (text.size < OP_MIN(limit, NAME_LIMIT)) {
		char part[NAME_STEP];
		size_t size = op_elf_read_offset(elf, offset + text.size, part,
						 OP_MIN(sizeof(part), limit - text.size));

		if (!size)
			break;
		op_buffer_add(&text, part, size);
		if (memchr(part, 0, size)) {
			const char *whole = op_buffer_as_text(&text);
			// Go has "@" inside names, in the versions of modules.
			const char *version = strchr(whole, '/') ? NULL : strchr(whole, '@');
			size_t length = version ? (size_t)(version - whole) : strlen(whole);

			return op_intern_get(&symbols->names,
					     op_intern_add(&symbols->names, whole, length));
		}
	}
	return "";
}

static const char *read_name(struct op_symbols *symbols, const struct table *table, uint32_t name)
{
	if (name >= table->strings.sh_size)
		return "";
	return read_name_at(symbols, table->elf, table->strings.sh_offset + name,
			    table->strings.sh_size - name);
}

static bool is_code(const struct op_elf *elf, const GElf_Sym *symbol)
{
	unsigned type = GELF_ST_TYPE(symbol->st_info);

	if (symbol->st_shndx == SHN_UNDEF || !symbol->st_name || symbol->st_size > UINT32_MAX ||
	    symbol->st_size > UINT64_MAX - symbol->st_value)
		return false;
	if (type == STT_FUNC || type == STT_GNU_IFUNC)
		return true;
	// Assembly often leaves the type out.
	const struct op_elf_segment *segment = op_elf_segment_at(elf, symbol->st_value);
	return type == STT_NOTYPE && symbol->st_size && segment && segment->executable;
}

static void add_table(struct op_symbols *symbols, const struct op_elf *elf, const GElf_Shdr *header)
{
	op_auto(op_buffer) struct op_buffer bytes = { 0 };
	struct table table = { .elf = elf, .symbols = *header };
	uint64_t thumb_bit = op_elf_machine(elf) == EM_ARM;

	if (symbols->tables.count == TABLE_LIMIT ||
	    !op_section_at_index(elf, header->sh_link, &table.strings))
		return;
	size_t index = op_vector_push(&symbols->tables, table);
	op_elf_read_table(elf, header->sh_offset, header->sh_size, &bytes);
	for (struct op_cursor cursor = op_cursor_over(bytes.data, bytes.size); cursor.left;) {
		GElf_Sym symbol = op_elf_parse_symbol(&cursor, op_elf_is_64_bit(elf));
		struct entry entry = { .address = symbol.st_value & ~thumb_bit,
				       .size = symbol.st_size,
				       .name = symbol.st_name,
				       .table = index,
				       .local = GELF_ST_BIND(symbol.st_info) == STB_LOCAL };
		entry_vector *entries = entry.size ? &symbols->functions : &symbols->labels;

		if (!cursor.failed && is_code(symbols->elf, &symbol))
			op_vector_push(entries, entry);
	}
}

// `elf` is the image, or any other file that holds symbols for it, such as its debug file.
static void add_tables(struct op_symbols *symbols, const struct op_elf *elf)
{
	op_section_each(section, elf)
		if (section.header.sh_type == SHT_SYMTAB || section.header.sh_type == SHT_DYNSYM)
			add_table(symbols, elf, &section.header);
}

static void add_debug_tables(struct op_symbols *symbols)
{
	const struct op_elf *debug = op_elf_companion(symbols->elf, OP_ELF_SPLIT_DEBUG);

	if (!debug || op_elf_changed(debug))
		debug = symbols->mini_debug = op_elf_open_mini_debug(symbols->elf);
	if (debug)
		add_tables(symbols, debug);
}

static bool read_own_memory(void *elf, uint64_t address, void *data, size_t size)
{
	return op_elf_read(elf, address, data, size) == size;
}

// Without section headers, the exported symbols can still be found as the loader finds them.
static void add_outline(struct op_symbols *symbols)
{
	struct op_memory_reader memory = { read_own_memory, (void *)symbols->elf };
	uint64_t base;

	if (!op_elf_offset_to_address(symbols->elf, 0, &base))
		return;
	op_auto(op_error) struct op_error *error =
		op_elf_open_loaded(memory, base, op_elf_name(symbols->elf), &symbols->outline);
	if (!error)
		add_tables(symbols, symbols->outline);
}

// An exported function of the x86 vDSO may be one jump to a stripped function that does the work.
static void add_jump_targets(struct op_symbols *symbols)
{
	op_vector_each(function, &symbols->functions) {
		uint8_t code[16];
		size_t size = op_elf_read(symbols->elf, function->address, code, sizeof(code));
		struct entry label = *function;

		label.address = op_x86_jump_target(op_cursor_over(code, size), function->address);
		label.size = 0;
		if (label.address)
			op_vector_push(&symbols->labels, label);
	}
}

static int compare_entries(const void *left, const void *right)
{
	const struct entry *a = left;
	const struct entry *b = right;

	return a->address != b->address ? OP_COMPARE(a->address, b->address) :
					  OP_COMPARE(b->size, a->size);
}

struct op_symbols *op_symbols_load(const struct op_elf *elf)
{
	struct op_symbols *symbols = op_new(struct op_symbols);
	uint64_t reach = 0;

	symbols->elf = elf;
	add_tables(symbols, elf);
	if (!symbols->tables.count)
		add_outline(symbols);
	add_debug_tables(symbols);
	if (op_elf_machine(elf) == EM_X86_64 && op_equal(op_elf_name(elf), OP_VDSO_NAME))
		add_jump_targets(symbols);
	op_sort_by_key(symbols->functions.items, symbols->functions.count, sizeof(struct entry),
		       compare_entries);
	op_vector_sort(&symbols->labels, compare_entries);
	op_vector_each(function, &symbols->functions) {
		reach = OP_MAX(reach, function->address + function->size);
		function->reach = reach;
	}
	return symbols;
}

void op_symbols_free(struct op_symbols *symbols)
{
	if (!symbols)
		return;
	op_elf_free(symbols->outline);
	op_elf_free(symbols->mini_debug);
	op_vector_cleanup(&symbols->tables);
	op_vector_cleanup(&symbols->functions);
	op_vector_cleanup(&symbols->labels);
	op_intern_cleanup(&symbols->names);
	op_vector_cleanup(&symbols->plt_entries);
	op_ranges_cleanup(&symbols->plt);
	op_ranges_cleanup(&symbols->frames);
	op_go_table_free(symbols->go);
	free(symbols);
}

// The number of entries that start at or before an address.
static size_t count_up_to(const entry_vector *entries, uint64_t address)
{
	size_t low = 0;

	for (size_t high = entries->count; low < high;) {
		size_t middle = low + (high - low) / 2;

		if (entries->items[middle].address <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

// The lower, the likelier that people know the name: "free" before "__libc_free" and "cfree".
static uint64_t obscurity(const char *name, bool local)
{
	// This one tells the vDSO's function from the C library's of the same name.
	if (op_after_prefix(name, "__vdso_"))
		return 0;
	if (!*name)
		return UINT64_MAX;
	uint64_t underscores = op_after_prefix(name, "_Z") ? 0 : strspn(name, "_");
	return underscores << 33 | (uint64_t)local << 32 | strlen(name);
}

// The best name among an entry and the equal ones before it.
static const char *choose_name(struct op_symbols *symbols, entry_vector *entries, size_t index)
{
	struct entry *last = &entries->items[index];
	const char *best = "";
	uint64_t lowest = UINT64_MAX;

	if (last->chosen)
		return op_intern_get(&symbols->names, last->chosen);
	for (size_t i = 0; i <= index && i < ALIAS_LIMIT && !compare_entries(last - i, last); i++) {
		const struct entry *alias = last - i;
		const char *name =
			read_name(symbols, &symbols->tables.items[alias->table], alias->name);
		uint64_t score = obscurity(name, alias->local);

		if (score < lowest || (score == lowest && strcmp(name, best) < 0)) {
			best = name;
			lowest = score;
		}
	}
	last->chosen = op_intern_add(&symbols->names, best, strlen(best));
	return best;
}

static const char *name_starting_at(struct op_symbols *symbols, entry_vector *entries,
				    uint64_t address)
{
	size_t count = count_up_to(entries, address);

	if (!count || entries->items[count - 1].address != address)
		return "";
	return choose_name(symbols, entries, count - 1);
}

static const char *plt_target(struct op_symbols *symbols, const struct op_plt_entry *entry)
{
	if (entry->resolver)
		return name_starting_at(symbols, &symbols->functions, entry->resolver);
	op_vector_each(table, &symbols->tables) {
		uint64_t at = entry->symbol * op_elf_symbol_size(op_elf_is_64_bit(table->elf));
		uint32_t name; // the first field in both classes

		if (table->symbols.sh_type == SHT_DYNSYM && at < table->symbols.sh_size &&
		    op_elf_read_offset(table->elf, table->symbols.sh_offset + at, &name,
				       sizeof(name)) == sizeof(name))
			return read_name(symbols, table, name);
	}
	return "";
}

static const struct op_range *find_in_plt(struct op_symbols *symbols, uint64_t address,
					  const char **name)
{
	if (!symbols->plt_read) {
		symbols->plt_read = true;
		op_plt_read(symbols->elf, &symbols->plt_entries);
		op_vector_each(entry, &symbols->plt_entries) {
			struct op_range range = { entry->address, entry->address + entry->size,
						  entry - symbols->plt_entries.items };

			if (range.start < range.end &&
			    !op_ranges_overlap(&symbols->plt, range.start, range.end))
				op_ranges_insert(&symbols->plt, range);
		}
	}
	const struct op_range *range = op_ranges_find(&symbols->plt, address);
	if (!range)
		return NULL;
	const char *target = plt_target(symbols, &symbols->plt_entries.items[range->value]);
	op_auto_free char *text = op_format("%s@plt", target);
	*name = *target ? op_intern_string(&symbols->names, text) : "";
	return range;
}

static bool take_bounds(const struct op_range *range, struct op_symbol *symbol)
{
	if (range) {
		symbol->address = range->start;
		symbol->size = range->end - range->start;
	}
	return range;
}

// Code that no sized symbol covers.
static bool find_unsized(struct op_symbols *symbols, uint64_t address, struct op_symbol *symbol)
{
	const char *section = op_elf_section_name(symbols->elf, address);
	struct op_go_function function;

	if (section && op_plt_is_section(section))
		return take_bounds(find_in_plt(symbols, address, &symbol->name), symbol);
	if (!symbols->frames_read) {
		symbols->frames_read = true;
		op_frames_read_bounds(symbols->elf, &symbols->frames);
		symbols->go = op_go_table_open(symbols->elf);
	}
	if (symbols->go && op_go_table_find(symbols->go, address, &function)) {
		*symbol = (struct op_symbol){ function.address, function.size,
					      read_name_at(symbols, symbols->elf, function.name,
							   NAME_LIMIT) };
		return true;
	}
	if (!take_bounds(op_ranges_find(&symbols->frames, address), symbol))
		return false;
	symbol->name = name_starting_at(symbols, &symbols->labels, symbol->address);
	return true;
}

bool op_symbols_find(struct op_symbols *symbols, uint64_t address, struct op_symbol *symbol)
{
	entry_vector *functions = &symbols->functions;
	size_t count = count_up_to(functions, address);
	// These close in on the stretch around the address that no other function interrupts.
	uint64_t start = 0;
	uint64_t end = count < functions->count ? functions->items[count].address : UINT64_MAX;

	for (; count && functions->items[count - 1].reach > address; count--) {
		const struct entry *function = &functions->items[count - 1];
		uint64_t function_end = function->address + function->size;

		if (address < function_end) {
			symbol->address = OP_MAX(start, function->address);
			symbol->size = OP_MIN(end, function_end) - symbol->address;
			symbol->name = choose_name(symbols, functions, count - 1);
			return true;
		}
		start = OP_MAX(start, function_end);
	}
	if (!find_unsized(symbols, address, symbol))
		return false;
	end = OP_MIN(end, symbol->address + symbol->size);
	symbol->address = OP_MAX(count ? functions->items[count - 1].reach : 0, symbol->address);
	symbol->size = end - symbol->address;
	return true;
}
