#include "libop/image/dwarf.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <endian.h>
#include <errno.h>

#include "libop/base/intern.h"
#include "libop/base/map.h"
#include "libop/base/ranges.h"
#include "libop/base/text.h"
#include "libop/base/units.h"
#include "libop/image/debug_files.h"
#include "libop/image/sections.h"

enum { NESTING_LIMIT = 512, SPAN_LIMIT = 4 << 20 }; // a unit's entries past these are ignored

#define NO_SCOPE UINT32_MAX
#define CALL_DISCRIMINATOR 0x2136 // DW_AT_GNU_discriminator, which older elfutils do not name

// A function, or one place where a function was inlined.
struct scope {
	Dwarf_Die die;
	uint32_t parent;
	uint32_t function; // the outermost scope around it
	uint32_t first_span; // the spans of everything inlined into it
	uint32_t end_span;
};

struct span {
	uint64_t start;
	uint64_t end;
	uint32_t scope;
};

// A compilation unit. Its entries are walked once, when an address first falls in it.
struct unit {
	Dwarf_Die die;
	uint64_t discarded_end; // below this, its lines are mixed with those of discarded code
	bool indexed;
	struct op_ranges functions; // to an index in `scopes`
	OP_VECTOR(struct scope) scopes;
	OP_VECTOR(struct span) spans; // a parent's before its children's
};

struct debug_file {
	Elf *elf; // our own handle, so that freeing it frees the sections
	Dwarf *handle;
	uint64_t size; // of its debug data, expanded
};

struct op_dwarf {
	struct debug_file own;
	struct debug_file shared; // by dwz
	uint64_t code_start; // linkers move the code that they discard to addresses below this
	OP_VECTOR(struct unit) units;
	struct op_ranges unit_ranges; // to an index in `units`
	struct op_map paths; // from libdw's strings to absolute ones
	struct op_intern strings;
};

static uint64_t expanded_size(const struct op_elf *elf, const GElf_Shdr *section, const char *name)
{
	uint8_t header[sizeof(Elf64_Chdr)];
	struct op_cursor cursor = op_cursor_over(
		header, op_elf_read_offset(elf, section->sh_offset, header, sizeof(header)));
	size_t word = op_elf_is_64_bit(elf) ? 8 : 4;
	uint64_t size = 0;

	if (section->sh_flags & SHF_COMPRESSED) {
		op_cursor_take(&cursor, word);
		size = op_cursor_fixed(&cursor, word);
	} else if (op_after_prefix(name, ".zdebug")) {
		op_cursor_take(&cursor, strlen("ZLIB"));
		size = be64toh(op_cursor_u64(&cursor));
	}
	return OP_MAX(size, section->sh_size);
}

static struct op_error *check_sections(const struct op_elf *elf, uint64_t limit, uint64_t *total)
{
	op_section_each(section, elf) {
		const char *name = op_section_name(elf, &section.header);

		// libdw would open whatever path such a section holds, even a FIFO's.
		if (strstr(name, "gnu_debugaltlink") && !op_elf_companion(elf, OP_ELF_SHARED_DEBUG))
			return op_error_new("part of the debug data of %s is in another file, made "
					    "by dwz, which was not found",
					    op_elf_name(elf));
		// libdw follows references into such a file wrongly.
		if (strstr(name, "debug_sup"))
			return op_error_new(
				"part of the debug data of %s is in another file, named "
				"by .debug_sup, which is not supported",
				op_elf_name(elf));
		if (!strstr(name, "debug_"))
			continue;
		uint64_t size = expanded_size(elf, &section.header, name);
		if (size > limit - *total) {
			struct op_error *error =
				op_error_new("the debug data of %s is larger than the limit of %s",
					     op_elf_name(elf), op_format_size(limit).text);
			error->code = EFBIG;
			return error;
		}
		*total += size;
	}
	return NULL;
}

static uint64_t find_code_start(const struct op_elf *elf)
{
	uint64_t start = UINT64_MAX;

	op_section_each(section, elf)
		if (section.header.sh_flags & SHF_EXECINSTR)
			start = OP_MIN(start, section.header.sh_addr);
	return start;
}

// Adds the parts of a range that nothing has claimed yet.
static void claim(struct op_ranges *ranges, uint64_t start, uint64_t end, uint64_t value)
{
	while (start < end) {
		const struct op_range *other = op_ranges_overlap(ranges, start, end);
		struct op_range part = { start, other ? other->start : end, value };

		start = other ? other->end : end;
		if (part.start < part.end)
			op_ranges_insert(ranges, part);
	}
}

#define op_die_range_each(die, start, end)                                                        \
	for (Dwarf_Addr base_, start, end, next_ = 0;                                             \
	     (ptrdiff_t)(next_ = dwarf_ranges(die, (ptrdiff_t)next_, &base_, &(start), &(end))) > \
	     0;)

// From each unit's own ranges, because Clang writes no .debug_aranges.
static void index_units(struct op_dwarf *dwarf)
{
	struct unit unit = { 0 };

	for (Dwarf_CU *at = NULL;
	     !dwarf_get_units(dwarf->own.handle, at, &at, NULL, NULL, &unit.die, NULL);) {
		size_t claimed = dwarf->unit_ranges.count;

		if (!unit.die.addr)
			continue;
		unit.discarded_end = 0;
		op_die_range_each(&unit.die, start, end) {
			if (start >= dwarf->code_start)
				claim(&dwarf->unit_ranges, start, end, dwarf->units.count);
			else
				unit.discarded_end = OP_MAX(unit.discarded_end, end);
		}
		if (dwarf->unit_ranges.count > claimed)
			op_vector_push(&dwarf->units, unit);
	}
}

static struct op_error *open_file(const struct op_elf *elf, uint64_t limit, struct debug_file *file)
{
	OP_TRY(check_sections(elf, limit, &file->size));
	file->elf = op_elf_new_handle(elf);
	// The new handle reads the headers again, and they must be those that were checked.
	if (!file->elf || op_elf_changed(elf))
		return op_error_new("%s changed while it was being read", op_elf_name(elf));
	file->handle = dwarf_begin_elf(file->elf, DWARF_C_READ, NULL);
	if (!file->handle)
		return op_error_new("cannot read the debug data of %s: %s", op_elf_name(elf),
				    dwarf_errmsg(-1));
	return NULL;
}

static void close_file(struct debug_file *file)
{
	dwarf_end(file->handle);
	elf_end(file->elf);
}

struct op_error *op_dwarf_open(const struct op_elf *elf, uint64_t limit, struct op_dwarf **dwarf)
{
	*dwarf = NULL;
	elf = op_elf_companion(elf, OP_ELF_SPLIT_DEBUG) ?: elf;
	if (!op_elf_has_dwarf(elf))
		return NULL;
	const struct op_elf *shared = op_elf_companion(elf, OP_ELF_SHARED_DEBUG);
	op_auto(op_dwarf) struct op_dwarf *opened = op_new(struct op_dwarf);
	OP_TRY(open_file(elf, limit, &opened->own));
	if (shared) {
		OP_TRY(open_file(shared, limit, &opened->shared));
		dwarf_setalt(opened->own.handle, opened->shared.handle);
	}
	opened->code_start = find_code_start(elf);
	index_units(opened);
	*dwarf = op_take(&opened);
	return NULL;
}

uint64_t op_dwarf_size(const struct op_dwarf *dwarf)
{
	return dwarf->own.size + dwarf->shared.size;
}

void op_dwarf_free(struct op_dwarf *dwarf)
{
	if (!dwarf)
		return;
	op_vector_each(unit, &dwarf->units) {
		op_ranges_cleanup(&unit->functions);
		op_vector_cleanup(&unit->scopes);
		op_vector_cleanup(&unit->spans);
	}
	op_vector_cleanup(&dwarf->units);
	op_ranges_cleanup(&dwarf->unit_ranges);
	op_map_cleanup(&dwarf->paths);
	op_intern_cleanup(&dwarf->strings);
	close_file(&dwarf->own);
	close_file(&dwarf->shared);
	free(dwarf);
}

// Gives the new scope, or NO_SCOPE for a function without code. An inlined call is kept even then:
// GCC's DWARF 4 can begin its range list with what reads as the end, while its children are whole.
static uint32_t add_scope(const struct op_dwarf *dwarf, struct unit *unit, Dwarf_Die *die,
			  uint32_t parent)
{
	uint32_t index = unit->scopes.count;
	uint32_t function = parent == NO_SCOPE ? index : unit->scopes.items[parent].function;
	bool has_code = false;

	if (index >= SPAN_LIMIT)
		return NO_SCOPE;
	op_die_range_each(die, start, end) {
		if (start < dwarf->code_start || start >= end || unit->spans.count >= SPAN_LIMIT)
			continue;
		has_code = true;
		if (parent == NO_SCOPE)
			claim(&unit->functions, start, end, index);
		else
			op_vector_push(&unit->spans, (struct span){ start, end, index });
	}
	if (!has_code && parent == NO_SCOPE)
		return NO_SCOPE;
	return op_vector_push(&unit->scopes,
			      (struct scope){ *die, parent, function, unit->spans.count, 0 });
}

// `budget` counts entries, since false sibling links could have some visited again and again.
// NOLINTNEXTLINE(misc-no-recursion): NESTING_LIMIT bounds it
static void index_children(const struct op_dwarf *dwarf, struct unit *unit, Dwarf_Die *die,
			   uint32_t parent, unsigned depth, size_t *budget)
{
	Dwarf_Die child;

	if (depth == NESTING_LIMIT || dwarf_child(die, &child))
		return;
	do {
		int tag = dwarf_tag(&child);
		bool opens = tag == DW_TAG_subprogram ||
			     (tag == DW_TAG_inlined_subroutine && parent != NO_SCOPE);
		uint32_t scope = parent;

		if (!*budget)
			return;
		--*budget;
		if (opens)
			scope = add_scope(dwarf, unit, &child,
					  tag == DW_TAG_subprogram ? NO_SCOPE : parent);
		index_children(dwarf, unit, &child, scope, depth + 1, budget);
		if (opens && scope != NO_SCOPE)
			unit->scopes.items[scope].end_span = unit->spans.count;
	} while (!dwarf_siblingof(&child, &child));
}

// The innermost scope at an address, or NO_SCOPE.
static uint32_t find_scope(const struct op_dwarf *dwarf, struct unit *unit, uint64_t address)
{
	if (!unit->indexed) {
		size_t budget = (size_t)SPAN_LIMIT * 16;

		unit->indexed = true;
		index_children(dwarf, unit, &unit->die, NO_SCOPE, 0, &budget);
	}
	const struct op_range *function = op_ranges_find(&unit->functions, address);
	if (!function)
		return NO_SCOPE;
	const struct scope *scopes = unit->scopes.items;
	uint32_t found = function->value;
	for (uint32_t i = scopes[found].first_span; i < scopes[function->value].end_span; i++) {
		const struct span *span = &unit->spans.items[i];

		if (address >= span->start && address < span->end &&
		    scopes[span->scope].function == function->value)
			found = span->scope;
	}
	return found;
}

static const char *text_of(Dwarf_Die *die, unsigned name)
{
	Dwarf_Attribute attribute;

	return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

// 0 if the entry lacks it.
static uint32_t number_of(Dwarf_Die *die, unsigned name)
{
	Dwarf_Attribute attribute;
	Dwarf_Word value;

	return dwarf_formudata(dwarf_attr_integrate(die, name, &attribute), &value) ? 0 : value;
}

static const char *function_name(Dwarf_Die *die)
{
	static const unsigned names[] = { DW_AT_linkage_name, DW_AT_MIPS_linkage_name, DW_AT_name };

	for (size_t i = 0; i < OP_LENGTH(names); i++) {
		const char *name = text_of(die, names[i]);

		if (name && *name)
			return name;
	}
	return "??";
}

static const char *absolute_path(struct op_dwarf *dwarf, struct unit *unit, const char *path)
{
	if (!path || *path == '/')
		return path ? path : "";
	const char *known = op_map_get_pointer(&dwarf->paths, (uintptr_t)path);
	if (known)
		return known;
	const char *directory = text_of(&unit->die, DW_AT_comp_dir);
	// A build may record a relative directory, which libdw has then put in front already.
	const char *rest = directory ? op_after_prefix(path, directory) : NULL;
	if (!directory || !*directory || (rest && *rest == '/'))
		return path;
	rest = op_after_prefix(path, "./");
	op_auto_free char *joined = op_format("%s/%s", directory, rest ? rest : path);
	known = op_intern_string(&dwarf->strings, joined);
	op_map_put_pointer(&dwarf->paths, (uintptr_t)path, known);
	return known;
}

static struct op_source_position line_at(struct op_dwarf *dwarf, struct unit *unit,
					 uint64_t address)
{
	struct op_source_position position = { .function = "", .file = "" };
	Dwarf_Line *row = dwarf_getsrc_die(&unit->die, address);
	int line;

	if (address < unit->discarded_end || !row || dwarf_lineno(row, &line))
		return position;
	position.file = absolute_path(dwarf, unit, dwarf_linesrc(row, NULL, NULL));
	position.line = line;
	dwarf_linediscriminator(row, &position.discriminator);
	return position;
}

static struct op_source_position call_site(struct op_dwarf *dwarf, struct unit *unit,
					   Dwarf_Die *inlined)
{
	struct op_source_position position = {
		.function = "",
		.file = "",
		.line = number_of(inlined, DW_AT_call_line),
		.discriminator = number_of(inlined, CALL_DISCRIMINATOR),
	};
	Dwarf_Files *files;

	if (dwarf_hasattr(inlined, DW_AT_call_file) && !dwarf_getsrcfiles(&unit->die, &files, NULL))
		position.file = absolute_path(
			dwarf, unit,
			dwarf_filesrc(files, number_of(inlined, DW_AT_call_file), NULL, NULL));
	return position;
}

bool op_dwarf_place(struct op_dwarf *dwarf, uint64_t address, struct op_place_info *place)
{
	const struct op_range *range = op_ranges_find(&dwarf->unit_ranges, address);

	if (!range)
		return false;
	struct unit *unit = &dwarf->units.items[range->value];
	struct op_source_position position = line_at(dwarf, unit, address);
	place->depth = 0;
	for (uint32_t at = find_scope(dwarf, unit, address); at != NO_SCOPE;) {
		struct scope *scope = &unit->scopes.items[at];

		position.function_line = number_of(&scope->die, DW_AT_decl_line);
		at = scope->parent;
		if (at == NO_SCOPE)
			break;
		position.function = function_name(&scope->die);
		// A chain that is too long loses its outer part, but never the symbol's own
		// position.
		if (place->depth < OP_INLINE_LIMIT - 1)
			place->positions[place->depth++] = position;
		position = call_site(dwarf, unit, &scope->die);
	}
	place->positions[place->depth++] = position;
	return place->depth > 1 || *position.file;
}

bool op_dwarf_first_line(struct op_dwarf *dwarf, uint64_t address, const char **file,
			 uint32_t *line)
{
	struct op_place_info place;

	if (!op_dwarf_place(dwarf, address, &place))
		return false;
	// Its first instruction may be inlined from some header, which is not where it begins.
	*file = place.positions[place.depth - 1].file;
	*line = place.positions[place.depth - 1].line;
	return true;
}
