#include "libop/unwind/native.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <gelf.h>

#include "libop/base/intern.h"
#include "libop/base/map.h"
#include "libop/base/ranges.h"
#include "libop/base/text.h"
#include "libop/image/sections.h"
#include "libop/unwind/explore.h"
#include "libop/unwind/frame_index.h"
#include "libop/unwind/frame_limits.h"
#include "libop/unwind/go.h"

enum {
	CACHED_ADDRESS_LIMIT = 1 << 18,
	DWARF_RULE_LIMIT = 1 << 14,
	// libdw reads every debug section to get at .debug_frame.
	DEBUG_DATA_LIMIT = 128 << 20,
	CODE_BEFORE = 1024, // how much code is read around an address that has no table
	CODE_AFTER = 3072,
	EXPLORE_BUDGET = 600,
	ENTRY_CODE_SIZE = 96,
	ROW_LIMIT = 256,
	FUNCTION_LIMIT = 64 << 10,
	PROLOGUE_BUDGET = 4000,
};

struct op_native_rules {
	const struct op_cpu *cpu;
	const struct op_elf *elf;
	bool tried_eh_frame;
	bool tried_debug_frame;
	bool tried_go;
	struct op_go_table *go;
	struct op_frame_index index;
	struct op_eh_frame eh_frame; // all of it, if there is no index
	OP_VECTOR(struct op_eh_frame) pieces; // that `frames` need
	Dwarf *debug;
	struct op_map by_offset; // to an id in `distinct`
	struct op_ranges rows; // of the tables, by address: likewise
	struct op_intern distinct;
	struct op_map frame_sizes; // by offset: 1 more than the size, which is 0 if it is unknown
	OP_VECTOR(Dwarf_Frame *) frames;
};

struct op_native_rules *op_native_rules_new(const struct op_cpu *cpu, const struct op_elf *elf)
{
	struct op_native_rules *rules = op_new(struct op_native_rules);

	rules->cpu = cpu;
	rules->elf = elf;
	return rules;
}

void op_native_rules_free(struct op_native_rules *rules)
{
	if (!rules)
		return;
	op_vector_each(frame, &rules->frames)
		free(*frame);
	op_vector_cleanup(&rules->frames);
	op_vector_each(piece, &rules->pieces)
		op_eh_frame_cleanup(piece);
	op_vector_cleanup(&rules->pieces);
	op_frame_index_cleanup(&rules->index);
	op_map_cleanup(&rules->by_offset);
	op_ranges_cleanup(&rules->rows);
	op_map_cleanup(&rules->frame_sizes);
	op_intern_cleanup(&rules->distinct);
	op_go_table_free(rules->go);
	op_eh_frame_cleanup(&rules->eh_frame);
	dwarf_end(rules->debug);
	free(rules);
}

// The size of the sections whose names begin with `prefix`, once expanded.
static uint64_t sections_size(Elf *elf, const char *prefix)
{
	uint64_t total = 0;
	size_t names;

	if (elf_getshdrstrndx(elf, &names))
		return 0;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		GElf_Shdr header;
		GElf_Chdr packed;
		const char *name = gelf_getshdr(section, &header) ?
					   elf_strptr(elf, names, header.sh_name) :
					   NULL;

		if (!name || !op_after_prefix(name, prefix))
			continue;
		uint64_t size = header.sh_size;
		if (size <= DEBUG_DATA_LIMIT && header.sh_flags & SHF_COMPRESSED &&
		    gelf_getchdr(section, &packed))
			size = packed.ch_size;
		total += OP_MIN(size, UINT32_MAX);
	}
	return total;
}

// libdw gets copies alone: in a whole file, its index could lead to bytes that were not checked.
static void open_eh_frame(struct op_native_rules *rules)
{
	op_auto(op_buffer) struct op_buffer table = { 0 };
	GElf_Shdr section;

	rules->tried_eh_frame = true;
	if (!op_frame_index_open(&rules->index, rules->elf) &&
	    op_section_named(rules->elf, ".eh_frame", &section) &&
	    op_elf_read_table(rules->elf, section.sh_offset, section.sh_size, &table))
		op_eh_frame_open(&rules->eh_frame, rules->cpu, op_buffer_bytes(&table),
				 section.sh_addr);
}

static void open_debug_frame(struct op_native_rules *rules)
{
	const struct op_elf *file = op_elf_companion(rules->elf, OP_ELF_SPLIT_DEBUG) ?: rules->elf;
	Elf *elf = op_elf_handle(file);

	rules->tried_debug_frame = true;
	if (!sections_size(elf, ".debug_frame") || sections_size(elf, ".zdebug_") ||
	    sections_size(elf, ".debug_") > DEBUG_DATA_LIMIT)
		return;
	// This expands the sections. It picks one of several spellings of the name.
	rules->debug = dwarf_begin_elf(elf, DWARF_C_READ, NULL);
	op_section_each(section, file) {
		if (rules->debug && strstr(op_section_name(file, &section.header), "debug_frame") &&
		    !op_frames_are_within_limits(elf, elf_getdata(section.handle, NULL), false))
			dwarf_end(op_take(&rules->debug));
	}
}

// The frame needs `piece`, if that is filled in.
static Dwarf_Frame *find_frame(struct op_native_rules *rules, uint64_t address,
			       struct op_eh_frame *piece)
{
	if (!rules->tried_eh_frame)
		open_eh_frame(rules);
	op_frame_index_read(&rules->index, rules->cpu, address, piece);
	Dwarf_Frame *frame = op_eh_frame_find(piece->frames ? piece : &rules->eh_frame, address);
	if (frame)
		return frame;
	if (!rules->tried_debug_frame)
		open_debug_frame(rules);
	Dwarf_CFI *debug_frame = dwarf_getcfi(rules->debug);
	return debug_frame && !dwarf_cfi_addrframe(debug_frame, address, &frame) ? frame : NULL;
}

static bool fits_offset(uint64_t number)
{
	return (int64_t)number == (int32_t)number;
}

// False if the register's rule needs an expression. One with no rule keeps its value.
static bool simple_register(Dwarf_Frame *frame, unsigned reg, struct op_value *value,
			    bool *undefined)
{
	Dwarf_Op storage[3];
	Dwarf_Op *ops;
	size_t count;

	if (dwarf_frame_register(frame, (int)reg, storage, &ops, &count))
		return false;
	*undefined = !count && ops;
	if (!count)
		*value = op_value_of(reg, 0);
	else if (count == 1 && ops[0].atom == DW_OP_regx && ops[0].number < OP_REGISTER_COUNT)
		*value = op_value_of(ops[0].number, 0);
	else if (count == 1 && ops[0].atom == DW_OP_call_frame_cfa)
		*value = op_value_at(OP_CFA, 0);
	else if (count == 2 && ops[0].atom == DW_OP_call_frame_cfa &&
		 ops[1].atom == DW_OP_plus_uconst && fits_offset(ops[1].number))
		*value = op_value_at(OP_CFA, (int32_t)ops[1].number);
	else
		return false;
	return true;
}

// Whether the caller's stack pointer is a word below this frame's, plus a constant.
static bool is_in_red_zone(const struct op_cpu *cpu, const Dwarf_Op *cfa, size_t count)
{
	return count == 3 && cfa[0].atom == DW_OP_breg0 + cpu->sp && (int64_t)cfa[0].number < 0 &&
	       cfa[1].atom == DW_OP_deref && cfa[2].atom == DW_OP_plus_uconst &&
	       fits_offset(cfa[2].number);
}

struct op_rule op_rule_of_frame(const struct op_cpu *cpu, Dwarf_Frame *frame)
{
	struct op_rule rule = { .kind = OP_RULE_EXACT };
	bool is_signal;
	int return_column = dwarf_frame_info(frame, NULL, NULL, &is_signal);
	bool undefined;
	Dwarf_Op *cfa;
	size_t count;

	if (return_column < 0 || return_column >= OP_REGISTER_COUNT)
		return (struct op_rule){ .kind = OP_RULE_NONE };
	bool simple = simple_register(frame, return_column, &rule.step.pc, &undefined);
	if (simple && undefined)
		return (struct op_rule){ .kind = OP_RULE_ROOT };
	if (!simple || is_signal || dwarf_frame_cfa(frame, &cfa, &count) ||
	    !simple_register(frame, cpu->fp, &rule.step.fp, &undefined) ||
	    !simple_register(frame, cpu->base, &rule.step.base, &undefined))
		return (struct op_rule){ .kind = OP_RULE_DWARF, .dwarf = frame };
	if (is_in_red_zone(cpu, cfa, count)) {
		rule.kind = OP_RULE_RED_ZONE;
		rule.step.sp = (struct op_value){ cpu->sp, 1, { 0, (int32_t)cfa[2].number } };
		return rule;
	}
	if (count != 1 || cfa->atom != DW_OP_bregx || cfa->number >= OP_REGISTER_COUNT ||
	    !fits_offset(cfa->number2))
		return (struct op_rule){ .kind = OP_RULE_DWARF, .dwarf = frame };
	rule.step.sp = op_value_of(cfa->number, (int32_t)cfa->number2);
	return rule;
}

static bool is_entry_code(const struct op_native_rules *rules, uint64_t address)
{
	GElf_Ehdr header;

	return gelf_getehdr(op_elf_handle(rules->elf), &header) && header.e_entry &&
	       address - header.e_entry < ENTRY_CODE_SIZE;
}

static bool explore_code(const struct op_native_rules *rules, uint64_t address,
			 op_explorer *explore, struct op_step *step)
{
	uint8_t code[CODE_BEFORE + CODE_AFTER];
	size_t before = OP_MIN(address, CODE_BEFORE);
	size_t size = op_elf_read(rules->elf, address - before, code, sizeof(code));

	if (size <= before) {
		before = 0;
		size = op_elf_read(rules->elf, address, code, sizeof(code));
	}
	return explore(rules->cpu, (struct op_bytes){ code, size }, before, EXPLORE_BUDGET, step);
}

static struct op_rule rule_without_table(const struct op_native_rules *rules, uint64_t address,
					 bool is_caller)
{
	const char *section = op_elf_section_name(rules->elf, address);
	struct op_rule rule = { .kind = OP_RULE_DERIVED };

	if (section && (op_after_prefix(section, ".plt") || op_equal(section, ".iplt"))) {
		const char *earlier =
			op_elf_section_name(rules->elf, address - rules->cpu->plt_header_size);

		if (op_equal(section, ".plt") && !(earlier && op_equal(earlier, section)))
			return (struct op_rule){ .kind = OP_RULE_NONE };
		rule.step = op_step_frameless(rules->cpu);
		return rule;
	}
	bool returns = explore_code(rules, address + is_caller, op_explore_to_return, &rule.step);
	// A shared library's entry point is just where its code happens to begin.
	if (is_entry_code(rules, address) && !returns)
		return (struct op_rule){ .kind = OP_RULE_ROOT };
	if (returns ||
	    (!is_caller && explore_code(rules, address, op_explore_to_tail_call, &rule.step)))
		return rule;
	return (struct op_rule){ OP_RULE_FRAME_POINTER, .step = op_step_frame_pointer(rules->cpu) };
}

static bool is_signal_return(const struct op_native_rules *rules, uint64_t address)
{
	struct op_bytes wanted = rules->cpu->signal_return;
	uint8_t code[16];

	return wanted.size && op_elf_read(rules->elf, address, code, sizeof(code)) >= wanted.size &&
	       !memcmp(code, wanted.data, wanted.size);
}

// Most of a function is one row. libdw misplaces the start of a row that restores a saved state,
// so the start counts only if it leads to the same row.
static void remember_row(struct op_native_rules *rules, uint64_t address, Dwarf_Frame *frame,
			 const struct op_eh_frame *piece, const struct op_rule *rule)
{
	struct op_range row = { .value = op_intern_add(&rules->distinct, rule, sizeof(*rule)) };
	const struct op_range *next = op_ranges_next(&rules->rows, address);
	Dwarf_Addr first_end = 0;

	dwarf_frame_info(frame, &row.start, &row.end, NULL);
	op_auto_free Dwarf_Frame *first =
		row.start < address ? op_eh_frame_find(piece, row.start) : NULL;
	if (first)
		dwarf_frame_info(first, NULL, &first_end, NULL);
	if (first_end != row.end)
		row.start = address;
	row.end = OP_MIN(row.end, next ? next->start : UINT64_MAX);
	if (address < row.end && !op_ranges_overlap(&rules->rows, row.start, row.end))
		op_ranges_insert(&rules->rows, row);
}

static struct op_rule work_out(struct op_native_rules *rules, uint64_t offset, bool is_caller)
{
	uint64_t address;

	if (op_elf_machine(rules->elf) != rules->cpu->elf_machine ||
	    !op_elf_offset_to_address(rules->elf, offset, &address))
		return (struct op_rule){ .kind = OP_RULE_NONE };
	// The second of its two instructions can be interrupted too.
	if (is_signal_return(rules, address + is_caller) ||
	    (!is_caller && is_signal_return(rules, address - rules->cpu->signal_return.size / 2)))
		return (struct op_rule){ .kind = OP_RULE_SIGNAL };
	if (!rules->tried_go)
		rules->go = op_go_table_open(rules->elf);
	rules->tried_go = true;
	struct op_rule rule;
	if (rules->go && op_go_rule(rules->cpu, rules->go, address, &rule))
		return rule;
	const struct op_range *row = op_ranges_find(&rules->rows, address);
	if (row)
		return *(const struct op_rule *)op_intern_get(&rules->distinct, row->value);
	op_auto(op_eh_frame) struct op_eh_frame piece = { 0 };
	op_auto_free Dwarf_Frame *frame = find_frame(rules, address, &piece);
	if (!frame)
		return rule_without_table(rules, address, is_caller);
	rule = op_rule_of_frame(rules->cpu, frame);
	if (rule.kind == OP_RULE_EXACT)
		remember_row(rules, address, frame, &piece, &rule);
	if (rule.dwarf && rules->frames.count >= DWARF_RULE_LIMIT)
		return (struct op_rule){ .kind = OP_RULE_NONE };
	if (rule.dwarf) {
		op_vector_push(&rules->frames, op_take(&frame));
		op_vector_push(&rules->pieces, piece);
		piece = (struct op_eh_frame){ 0 };
	}
	return rule;
}

struct op_rule op_native_rule(struct op_native_rules *rules, uint64_t offset, bool is_caller)
{
	uint64_t key = offset << 1 | is_caller;
	uint32_t id = op_map_get(&rules->by_offset, key);

	if (!id) {
		struct op_rule rule = work_out(rules, offset, is_caller);

		if (rules->by_offset.count >= CACHED_ADDRESS_LIMIT) {
			op_map_cleanup(&rules->by_offset);
			op_ranges_cleanup(&rules->rows);
		}
		id = op_intern_add(&rules->distinct, &rule, sizeof(rule));
		op_map_put(&rules->by_offset, key, id);
	}
	return *(const struct op_rule *)op_intern_get(&rules->distinct, id);
}

// Goes back through the table's rows to where the frame pointer took over from the stack pointer.
// Sets `size` to the frame's size there.
static bool find_prologue(struct op_native_rules *rules, uint64_t address, uint64_t *start,
			  int32_t *size)
{
	const struct op_cpu *cpu = rules->cpu;
	bool next_is_by_fp = false;

	for (int rows = 0; rows < ROW_LIMIT; rows++) {
		op_auto(op_eh_frame) struct op_eh_frame piece = { 0 };
		op_auto_free Dwarf_Frame *frame = find_frame(rules, address, &piece);
		Dwarf_Addr row_start;
		Dwarf_Addr row_end;

		if (!frame || dwarf_frame_info(frame, &row_start, &row_end, NULL) < 0)
			return false;
		struct op_rule rule = op_rule_of_frame(cpu, frame);
		if (rule.kind != OP_RULE_EXACT)
			return false;
		// An epilogue has given up the frame's record by the time that it returns.
		if (next_is_by_fp && rule.step.sp.reg == cpu->sp && rule.step.sp.offsets[0] >= 16) {
			*start = row_end;
			*size = rule.step.sp.offsets[0];
			return true;
		}
		next_is_by_fp = rule.step.sp.reg == cpu->fp;
		address = OP_MIN(row_start, address) - 1;
	}
	return false;
}

static uint32_t work_out_frame_size(struct op_native_rules *rules, uint64_t offset)
{
	uint64_t address;
	uint64_t start;
	int32_t size;
	int32_t growth;

	if (!op_elf_offset_to_address(rules->elf, offset, &address) ||
	    !find_prologue(rules, address, &start, &size) || address - start > FUNCTION_LIMIT)
		return 0;
	size_t length = address - start + CODE_AFTER;
	op_auto_free uint8_t *code = op_resize(NULL, length, 1);

	length = op_elf_read(rules->elf, start, code, length);
	return op_explore_stack_growth(rules->cpu, (struct op_bytes){ code, length },
				       address - start, PROLOGUE_BUDGET, &growth) ?
		       (uint32_t)size + growth :
		       0;
}

bool op_native_frame_size(struct op_native_rules *rules, uint64_t offset, int32_t *size)
{
	uint64_t known = op_map_get(&rules->frame_sizes, offset);

	if (!known) {
		known = work_out_frame_size(rules, offset) + UINT64_C(1);
		if (rules->frame_sizes.count >= CACHED_ADDRESS_LIMIT)
			op_map_cleanup(&rules->frame_sizes);
		op_map_put(&rules->frame_sizes, offset, known);
	}
	*size = (int32_t)(known - 1);
	return *size > 0;
}

bool op_native_follows_call(const struct op_native_rules *rules, uint64_t offset)
{
	uint8_t code[8];
	uint64_t address;

	// The kernel reports data as executable too if a file's first segment is code.
	if (!op_elf_offset_to_address(rules->elf, offset - 1, &address) ||
	    !op_elf_segment_at(rules->elf, address)->executable)
		return false;
	// An image that was rebuilt from memory has no code to contradict it.
	return op_elf_read(rules->elf, address + 1 - sizeof(code), code, sizeof(code)) !=
		       sizeof(code) ||
	       is_signal_return(rules, address + 1) ||
	       rules->cpu->ends_with_call((struct op_bytes){ code, sizeof(code) });
}
