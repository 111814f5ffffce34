#include "daemon/source/stack_tops.h"
#include "tests/unit/unit.h"

enum { COPY = 65528, TID = 70000 };
static const uint64_t root = 0x7f1234567e90;

UNIT_TEST(a_copy_keeps_the_root_frame_and_little_more)
{
	static struct op_stack_tops tops;

	assert_int_equal(op_stack_tops_trim(&tops, TID, root - 5000, COPY), COPY);
	op_stack_tops_set(&tops, TID, root);
	assert_in_range(op_stack_tops_trim(&tops, TID, root - 5000, COPY), 5000 + OP_TOP_STEP,
			5000 + 2 * OP_TOP_STEP);
	assert_int_equal(op_stack_tops_trim(&tops, TID, root - 5000, 100), 100);
	op_stack_tops_set(&tops, TID, 0);
	assert_int_equal(op_stack_tops_trim(&tops, TID, root - 5000, COPY), COPY);
}

UNIT_TEST(other_threads_and_stacks_keep_all)
{
	static struct op_stack_tops tops;

	op_stack_tops_set(&tops, TID, root);
	assert_int_equal(op_stack_tops_trim(&tops, TID + OP_TOP_SLOTS, root - 5000, COPY), COPY);
	assert_int_equal(op_stack_tops_trim(&tops, TID, root + 5000, COPY), COPY);
	assert_int_equal(op_stack_tops_trim(&tops, TID, root - 500000, COPY), COPY);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_copy_keeps_the_root_frame_and_little_more),
		cmocka_unit_test(other_threads_and_stacks_keep_all),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
