#include "libop/base/activity.h"
#include "tests/unit/unit.h"

static const struct op_activity *innermost;

static void watch(const struct op_activity *activity)
{
	innermost = activity;
}

static void assert_described(const char *expected)
{
	op_auto(op_buffer) struct op_buffer text = { 0 };

	op_activity_describe(innermost, &text);
	assert_string_equal(op_buffer_as_text(&text), expected);
}

static void parts_divide_a_step_and_names_add_up(void **state __attribute__((unused)))
{
	struct op_activity whole = { .what = "merging", .total = 4, .done = 1 };
	struct op_activity part = { .total = 10, .done = 6 };
	struct op_activity aside = { .what = "fetching", .total = 2, .done = 1 };

	op_activity_watch(watch);
	op_activity_begin(&whole);
	assert_described("merging 25%");
	op_activity_begin(&part);
	assert_described("merging 40%");
	op_activity_begin(&aside);
	assert_described("merging 40%, fetching");
	op_activity_cleanup(&aside);
	op_activity_reach(&part, 25); // a file that has grown
	assert_described("merging 50%");
	op_activity_cleanup(&part);
	assert_described("merging 50%");
	op_activity_cleanup(&whole);
	op_activity_cleanup(&part);
	assert_null(innermost);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(parts_divide_a_step_and_names_add_up),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
