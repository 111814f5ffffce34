#include "daemon/collector/naming.h"
#include "tests/unit/unit.h"

UNIT_TEST(addresses_beyond_the_naming_limit_are_dropped_with_a_notice)
{
	struct op_slice slice = { .options = &(struct op_collector_options){ 0 } };
	op_u64_vector offsets = { 0 };
	struct op_naming *naming;

	assert_ok(op_naming_start(0, &naming));
	op_vector_extend(&offsets, OP_NAMING_QUEUE_LIMIT + 1);
	op_naming_name(naming, 1, &offsets);
	assert_int_equal(offsets.count, 0);
	op_naming_collect(naming, &slice, true);
	assert_non_null(memmem(slice.info.data, slice.info.size, "waited to be named", 18));
	op_naming_free(naming);
	op_buffer_cleanup(&slice.info);
	op_map_cleanup(&slice.notices_given);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(addresses_beyond_the_naming_limit_are_dropped_with_a_notice),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
