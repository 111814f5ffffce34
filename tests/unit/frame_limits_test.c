// Tables at and just past the limits, as libdw gets them.
#include <dwarf.h>

#include "libop/base/buffer.h"
#include "libop/unwind/cpu.h"
#include "libop/unwind/eh_frame.h"
#include "libop/unwind/frame_limits.h"
#include "tests/unit/unit.h"

enum { START = 0x1000 };

#define BYTES(...) \
	((struct op_bytes){ (uint8_t[]){ __VA_ARGS__ }, sizeof((uint8_t[]){ __VA_ARGS__ }) })
#define NOTHING BYTES(DW_CFA_nop)
#define LAST_REGISTER 0xff, 1
#define NEXT_REGISTER 0x80, 2

static void add_entry(struct op_buffer *table, uint32_t link, struct op_bytes fields,
		      struct op_bytes program)
{
	op_buffer_fixed(table, sizeof(link) + fields.size + program.size, 4);
	op_buffer_fixed(table, link, 4);
	op_buffer_add(table, fields.data, fields.size);
	op_buffer_add(table, program.data, program.size);
}

static bool gives_a_frame(struct op_bytes shared, struct op_bytes own)
{
	op_auto(op_buffer) struct op_buffer table = { 0 };
	op_auto(op_eh_frame) struct op_eh_frame opened = { 0 };

	add_entry(&table, 0, BYTES(1, 'z', 'R', 0, 1, 0x78, 16, 1, DW_EH_PE_udata4), shared);
	add_entry(&table, table.size + 4, BYTES(0, START >> 8, 0, 0, 16, 0, 0, 0, 0), own);
	op_eh_frame_open(&opened, OP_HOST_CPU, op_buffer_bytes(&table), 0);
	op_auto_free Dwarf_Frame *frame = op_eh_frame_find(&opened, START);
	return frame;
}

UNIT_TEST(every_way_to_name_a_register)
{
	// The last operand, 0, is a number, an empty block or a further instruction.
	static const uint8_t opcodes[] = {
		DW_CFA_offset_extended,
		DW_CFA_restore_extended,
		DW_CFA_undefined,
		DW_CFA_same_value,
		DW_CFA_register,
		DW_CFA_expression,
		DW_CFA_offset_extended_sf,
		DW_CFA_val_offset,
		DW_CFA_val_offset_sf,
		DW_CFA_val_expression,
		DW_CFA_GNU_negative_offset_extended,
	};

	for (size_t i = 0; i < OP_LENGTH(opcodes); i++) {
		assert_true(gives_a_frame(NOTHING, BYTES(opcodes[i], LAST_REGISTER, 0)));
		assert_false(gives_a_frame(NOTHING, BYTES(opcodes[i], NEXT_REGISTER, 0)));
	}
	assert_true(gives_a_frame(BYTES(DW_CFA_undefined, LAST_REGISTER), NOTHING));
	assert_false(gives_a_frame(BYTES(DW_CFA_undefined, NEXT_REGISTER), NOTHING));
}

UNIT_TEST(operands_are_not_instructions)
{
	assert_true(gives_a_frame(
		NOTHING, BYTES(DW_CFA_def_cfa_expression, 3, DW_CFA_undefined, NEXT_REGISTER)));
	assert_true(gives_a_frame(NOTHING,
				  BYTES(DW_CFA_advance_loc4, DW_CFA_undefined, NEXT_REGISTER, 0)));
	assert_true(
		gives_a_frame(NOTHING, BYTES(DW_CFA_set_loc, DW_CFA_undefined, NEXT_REGISTER, 0)));
}

UNIT_TEST(remembered_states)
{
	uint8_t program[2 * (OP_FRAME_STATE_LIMIT + 1)];

	memset(program, DW_CFA_remember_state, sizeof(program));
	assert_true(gives_a_frame(NOTHING, (struct op_bytes){ program, OP_FRAME_STATE_LIMIT }));
	assert_false(
		gives_a_frame(NOTHING, (struct op_bytes){ program, OP_FRAME_STATE_LIMIT + 1 }));
	for (size_t i = 1; i < sizeof(program); i += 2)
		program[i] = DW_CFA_restore_state;
	assert_true(gives_a_frame(NOTHING, (struct op_bytes){ program, sizeof(program) }));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_way_to_name_a_register),
		cmocka_unit_test(operands_are_not_instructions),
		cmocka_unit_test(remembered_states),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
