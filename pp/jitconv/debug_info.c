#include "pp/jitconv/debug_info.h"

#include <dwarf.h>
#include <limits.h>

#include "libop/base/intern.h"
#include "libop/session/scopes.h"
#include "pp/jitconv/line_program.h"
#include "pp/jitconv/line_table.h"

enum { DEBUG_SIZE_LIMIT = 1 << 30 };
enum { ABBREV_UNIT = 1, ABBREV_ABSTRACT, ABBREV_FUNCTION, ABBREV_INLINED };

#define UNKNOWN_NAME "??"

// Without a linkage name, addr2line gives inlined code the name of the symbol around it.
// clang-format off
static const uint8_t abbreviations[] = {
	ABBREV_UNIT, DW_TAG_compile_unit, DW_CHILDREN_yes,
		DW_AT_name, DW_FORM_string, DW_AT_stmt_list, DW_FORM_sec_offset,
		DW_AT_low_pc, DW_FORM_addr, DW_AT_high_pc, DW_FORM_data4, 0, 0,
	ABBREV_ABSTRACT, DW_TAG_subprogram, DW_CHILDREN_no,
		DW_AT_name, DW_FORM_strp, DW_AT_linkage_name, DW_FORM_strp,
		DW_AT_inline, DW_FORM_data1, 0, 0,
	ABBREV_FUNCTION, DW_TAG_subprogram, DW_CHILDREN_yes,
		DW_AT_name, DW_FORM_strp, DW_AT_linkage_name, DW_FORM_strp,
		DW_AT_low_pc, DW_FORM_addr, DW_AT_high_pc, DW_FORM_data4, 0, 0,
	ABBREV_INLINED, DW_TAG_inlined_subroutine, DW_CHILDREN_yes,
		DW_AT_abstract_origin, DW_FORM_ref4,
		DW_AT_low_pc, DW_FORM_addr, DW_AT_high_pc, DW_FORM_data4,
		DW_AT_call_file, DW_FORM_udata, DW_AT_call_line, DW_FORM_udata, 0, 0,
	0,
};
// clang-format on

// What has been worked out about a method of the code file.
struct method_state {
	uint32_t name; // in the string section, or 0 if it is not there yet
	uint32_t path; // in `paths`, likewise
	struct op_line_table lines;
};

// The number that a path has in the unit that used it last.
struct path_use {
	uint32_t unit;
	uint32_t file;
};

// A method as the current unit refers to it.
struct unit_method {
	const struct op_method *method; // NULL if its record was lost
	struct op_line_table lines;
	uint32_t origin;
	uint32_t file;
};

// One level of the current chain. Past the first, each has an unfinished entry.
struct level {
	const struct unit_method *method;
	uint32_t line;
	uint32_t start;
	size_t size_field;
};

struct builder {
	struct op_jo_debug *debug;
	const struct op_code_file *file;
	OP_VECTOR(struct method_state) states;
	struct op_intern paths;
	OP_VECTOR(struct path_use) path_uses;
	op_line_pool lines;

	uint32_t unit;
	size_t unit_begin;
	uint64_t address;
	uint32_t file_count;
	struct op_line_program program;
	op_method_list listed;
	OP_VECTOR(struct unit_method) methods; // the listed ones, then one for any bad index
	struct level levels[OP_INLINE_LIMIT];
	uint32_t depth;
};

static bool has_room(struct op_jo_debug *debug)
{
	if (debug->info.size + debug->lines.size + debug->strings.size > DEBUG_SIZE_LIMIT)
		debug->truncated = true;
	return !debug->truncated;
}

static uint32_t add_string(struct builder *builder, const char *text)
{
	uint32_t offset = builder->debug->strings.size;

	op_buffer_string(&builder->debug->strings, text);
	return offset;
}

static const char *path_of(const struct op_method *method)
{
	bool known = method && *method->file && strnlen(method->file, PATH_MAX) < PATH_MAX;

	return known ? method->file : UNKNOWN_NAME;
}

// Lost methods share the last state, whose name is the string section's first.
static const struct method_state *state_of(struct builder *builder, const struct op_method *method)
{
	struct method_state *state =
		method ? &builder->states.items[method - builder->file->methods.items] :
			 &op_vector_last(&builder->states);

	if (!state->path) {
		const char *path = path_of(method);

		state->path = op_intern_add(&builder->paths, path, strlen(path));
		if (method) {
			state->name = add_string(builder, method->name);
			state->lines = op_line_table_decode(&builder->lines, method);
		}
		op_vector_extend(&builder->path_uses, state->path + 1);
	}
	return state;
}

static uint32_t file_number(struct builder *builder, uint32_t path)
{
	struct path_use *use = &builder->path_uses.items[path];

	if (use->unit != builder->unit) {
		*use = (struct path_use){ builder->unit, ++builder->file_count };
		op_line_program_add_file(&builder->program, op_intern_get(&builder->paths, path));
	}
	return use->file;
}

static uint32_t line_of(const struct builder *builder, const struct unit_method *used,
			int32_t position)
{
	return used->method ?
		       op_line_table_find(&builder->lines, used->lines, used->method, position) :
		       0;
}

static void put_named(struct op_buffer *info, uint8_t abbreviation, uint32_t name)
{
	op_buffer_fixed(info, abbreviation, 1);
	op_buffer_fixed(info, name, 4);
	op_buffer_fixed(info, name, 4);
}

static void declare_method(struct builder *builder, const struct op_method *method,
			   uint32_t code_name)
{
	struct op_buffer *info = &builder->debug->info;
	const struct method_state *state = state_of(builder, method);

	op_vector_push(&builder->methods,
		       (struct unit_method){ method, state->lines, info->size - builder->unit_begin,
					     file_number(builder, state->path) });
	put_named(info, ABBREV_ABSTRACT, method && !*method->name ? code_name : state->name);
	op_buffer_fixed(info, DW_INL_inlined, 1);
}

static void begin_unit(struct builder *builder, const struct op_code *code)
{
	struct op_buffer *info = &builder->debug->info;
	uint32_t name = add_string(builder, code->name);

	builder->unit++;
	builder->unit_begin = info->size;
	builder->file_count = 0;
	builder->methods.count = 0;
	op_code_file_methods_of(builder->file, code, &builder->listed);
	op_buffer_fixed(info, 0, 4); // the unit's length
	op_buffer_fixed(info, 4, 2); // version
	op_buffer_fixed(info, 0, 4); // where its abbreviations are
	op_buffer_fixed(info, sizeof(builder->address), 1);
	op_buffer_fixed(info, ABBREV_UNIT, 1);
	op_buffer_string(info, path_of(builder->listed.count ? builder->listed.items[0] : NULL));
	op_buffer_fixed(info, builder->debug->lines.size, 4);
	op_buffer_fixed(info, builder->address, 8);
	op_buffer_fixed(info, code->size, 4);

	op_line_program_begin(&builder->program, &builder->debug->lines);
	for (size_t i = 0; i < builder->listed.count && has_room(builder->debug); i++)
		declare_method(builder, builder->listed.items[i], name);
	declare_method(builder, NULL, name);
	op_line_program_start_rows(&builder->program, builder->address);

	put_named(info, ABBREV_FUNCTION, name);
	op_buffer_fixed(info, builder->address, 8);
	op_buffer_fixed(info, code->size, 4);
}

static void leave_levels(struct builder *builder, uint32_t depth, uint32_t offset)
{
	struct op_buffer *info = &builder->debug->info;

	for (; builder->depth > OP_MAX(depth, 1); builder->depth--) {
		const struct level *level = &builder->levels[builder->depth - 1];
		uint32_t size = offset - level->start;

		op_buffer_fixed(info, 0, 1); // the end of its children
		if (!info->failed)
			memcpy(info->data + level->size_field, &size, sizeof(size));
	}
	builder->depth = depth;
}

static void put_inlined(struct builder *builder, struct level *level, const struct level *caller)
{
	struct op_buffer *info = &builder->debug->info;
	struct __attribute__((packed)) {
		uint8_t abbreviation;
		uint32_t origin;
		uint64_t address;
		uint32_t size;
	} entry = { ABBREV_INLINED, level->method->origin, builder->address + level->start, 0 };

	op_buffer_add(info, &entry, sizeof(entry));
	level->size_field = info->size - sizeof(entry.size);
	op_buffer_varint(info, caller->method->file);
	op_buffer_varint(info, caller->line);
}

// An inlined entry goes on for as long as its method and the lines of all its callers stay.
static void follow_chain(struct builder *builder, const struct op_scope_range *range,
			 uint32_t unchanged)
{
	for (uint32_t i = unchanged; i < range->depth; i++) {
		const struct unit_method *method =
			&builder->methods
				 .items[OP_MIN(range->chain[i].method, builder->methods.count - 1)];
		uint32_t line = line_of(builder, method, range->chain[i].position);
		struct level *level = &builder->levels[i];

		if (i >= builder->depth || level->method != method) {
			leave_levels(builder, i, range->start);
			*level = (struct level){ method, line, range->start, 0 };
			if (i)
				put_inlined(builder, level, level - 1);
			builder->depth = i + 1;
		} else if (level->line != line) {
			leave_levels(builder, i + 1, range->start);
			level->line = line;
		}
	}
	leave_levels(builder, range->depth, range->start);
}

// Marks `offset` as the start of the current chain's innermost line, or of no line.
static void add_row(struct builder *builder, uint32_t offset)
{
	const struct level *level = builder->depth ? &builder->levels[builder->depth - 1] : NULL;

	op_line_program_add_row(&builder->program, offset, level ? level->method->file : 1,
				level ? level->line : 0);
}

static void add_unit(struct builder *builder, const struct op_code *code)
{
	struct op_cursor scopes = op_cursor_over(code->scopes.data, code->scopes.size);
	struct op_scope_range range = { 0 };
	uint32_t unchanged = 0;
	uint32_t end = 0;

	begin_unit(builder, code);
	while (end < code->size && has_room(builder->debug) && op_scopes_next(&scopes, &range)) {
		unchanged = OP_MIN(unchanged, range.shared);
		if (range.start == range.end)
			continue;
		follow_chain(builder, &range, unchanged);
		add_row(builder, range.start);
		unchanged = range.depth;
		end = OP_MIN(range.end, code->size);
	}
	leave_levels(builder, 0, end);
	if (end < code->size)
		add_row(builder, end);
	op_line_program_end(&builder->program, code->size);
	op_buffer_fixed(&builder->debug->info, 0, 2); // the ends of the function and of the unit
	op_dwarf_close_length(&builder->debug->info, builder->unit_begin);
}

void op_jo_debug_build(struct op_jo_debug *debug, const struct op_code_file *file,
		       const struct op_jo_packing *packing)
{
	op_auto_free struct builder *builder = op_new(struct builder);

	builder->debug = debug;
	builder->file = file;
	op_vector_extend(&builder->states, file->methods.count + 1);
	op_vector_each(entry, &packing->entries) {
		const struct op_code *code = op_code_file_code(file, entry->id);

		if (!code->scopes.size || !has_room(debug))
			continue;
		if (!builder->unit) {
			op_buffer_add(&debug->abbreviations, abbreviations, sizeof(abbreviations));
			add_string(builder, UNKNOWN_NAME);
		}
		builder->address = OP_JO_BLOCK_ADDRESS + entry->offset;
		add_unit(builder, code);
	}
	op_vector_cleanup(&builder->states);
	op_intern_cleanup(&builder->paths);
	op_vector_cleanup(&builder->lines);
	op_vector_cleanup(&builder->path_uses);
	op_vector_cleanup(&builder->listed);
	op_vector_cleanup(&builder->methods);
}

void op_jo_debug_cleanup(struct op_jo_debug *debug)
{
	op_buffer_cleanup(&debug->abbreviations);
	op_buffer_cleanup(&debug->info);
	op_buffer_cleanup(&debug->lines);
	op_buffer_cleanup(&debug->strings);
}
