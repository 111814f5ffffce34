#include "libop/unwind/frame_limits.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

#include "libop/base/map.h"
#include "libop/image/frames.h"

enum { PRIMARY_MASK = 0xc0, BASE_MASK = 0x70, KNOWN = 0x100, HAS_BLOCK = 0x200 };

struct table {
	const unsigned char *ident;
	Elf_Data *data;
	bool is_eh_frame;
	bool is_64_bit;
	struct op_map encodings; // of addresses, by the offset of a shared entry
};

// r is a register, n a LEB128 number, b a block, a an address, and a digit so many bytes.
static const char *operands_of(uint8_t opcode)
{
	static const char *const operands[DW_CFA_advance_loc] = {
		[DW_CFA_set_loc] = "a",
		[DW_CFA_advance_loc1] = "1",
		[DW_CFA_advance_loc2] = "2",
		[DW_CFA_advance_loc4] = "4",
		[DW_CFA_offset_extended] = "rn",
		[DW_CFA_restore_extended] = "r",
		[DW_CFA_undefined] = "r",
		[DW_CFA_same_value] = "r",
		[DW_CFA_register] = "rn",
		[DW_CFA_def_cfa] = "nn",
		[DW_CFA_def_cfa_register] = "n",
		[DW_CFA_def_cfa_offset] = "n",
		[DW_CFA_def_cfa_expression] = "b",
		[DW_CFA_expression] = "rb",
		[DW_CFA_offset_extended_sf] = "rn",
		[DW_CFA_def_cfa_sf] = "nn",
		[DW_CFA_def_cfa_offset_sf] = "n",
		[DW_CFA_val_offset] = "rn",
		[DW_CFA_val_offset_sf] = "rn",
		[DW_CFA_val_expression] = "rb",
		[DW_CFA_MIPS_advance_loc8] = "8",
		[DW_CFA_GNU_args_size] = "n",
		[DW_CFA_GNU_negative_offset_extended] = "rn",
	};

	if (opcode & PRIMARY_MASK)
		return (opcode & PRIMARY_MASK) == DW_CFA_offset ? "n" : "";
	return operands[opcode] ?: "";
}

static bool check_program(const struct table *table, struct op_cursor program, unsigned encoding)
{
	for (size_t states = 0; program.left;) {
		uint8_t opcode = op_cursor_u8(&program);

		if (opcode == DW_CFA_remember_state && ++states > OP_FRAME_STATE_LIMIT)
			return false;
		if (opcode == DW_CFA_restore_state && states)
			states--;
		for (const char *operand = operands_of(opcode); *operand; operand++) {
			if (*operand == 'r')
				op_cursor_bounded(&program, OP_FRAME_REGISTER_LIMIT - 1);
			else if (*operand == 'n')
				op_cursor_varint(&program);
			else if (*operand == 'b')
				op_cursor_blob(&program);
			else if (*operand == 'a')
				op_frames_read_address(&program, encoding, table->is_64_bit);
			else
				op_cursor_take(&program, *operand - '0');
		}
	}
	return !program.failed;
}

static bool check_shared(struct table *table, Dwarf_Off offset, const Dwarf_CIE *cie)
{
	unsigned encoding = op_frames_address_encoding(cie, table->is_64_bit);
	const uint8_t *start = cie->initial_instructions;

	if ((encoding & BASE_MASK) == DW_EH_PE_aligned || start > cie->initial_instructions_end)
		return false;
	op_map_put(&table->encodings, offset,
		   (cie->augmentation[0] == 'z' ? HAS_BLOCK : 0) | KNOWN | encoding);
	return check_program(table, op_cursor_over(start, cie->initial_instructions_end - start),
			     encoding);
}

static bool check_function(const struct table *table, const Dwarf_FDE *fde)
{
	uint64_t shared = op_map_get(&table->encodings, fde->CIE_pointer);
	uint8_t encoding = shared;

	if (!shared || fde->start > fde->end)
		return false;
	struct op_cursor fields = op_cursor_over(fde->start, fde->end - fde->start);
	op_frames_read_address(&fields, encoding, table->is_64_bit);
	op_frames_read_address(&fields, encoding, table->is_64_bit); // the size
	if (shared & HAS_BLOCK)
		op_cursor_blob(&fields);
	return check_program(table, fields, encoding);
}

// Visits the entries that libdw would: it steps over a damaged one if it can.
static bool check_entries(struct table *table, bool shared)
{
	for (Dwarf_Off at = 0, next = 0;; at = next) {
		Dwarf_CFI_Entry entry;
		int result = dwarf_next_cfi(table->ident, table->data, table->is_eh_frame, at,
					    &next, &entry);

		if (result > 0 || next <= at)
			return true;
		if (!result && dwarf_cfi_cie_p(&entry) == shared &&
		    !(shared ? check_shared(table, at, &entry.cie) :
			       check_function(table, &entry.fde)))
			return false;
	}
}

bool op_frames_are_within_limits(Elf *elf, Elf_Data *table, bool is_eh_frame)
{
	struct table checked = { .ident = (unsigned char *)elf_getident(elf, NULL),
				 .data = table,
				 .is_eh_frame = is_eh_frame };

	if (!checked.ident || !table || !table->d_buf)
		return false;
	checked.is_64_bit = checked.ident[EI_CLASS] == ELFCLASS64;
	// In .debug_frame, a shared entry may follow the functions that use it.
	bool within = check_entries(&checked, true) && check_entries(&checked, false);
	op_map_cleanup(&checked.encodings);
	return within;
}
