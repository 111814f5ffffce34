// A machine without hardware counters never shares one, so scaling is tested on readings.
#include "tests/unit/unit.h"
#include "utils/ocount/table.h"

static void assert_renders(struct ocount_row row, bool brief, const char *expected)
{
	op_auto(op_buffer) struct op_buffer text = { 0 };
	struct ocount_table table = { .rows = { &row, 1, 1 },
				      .subject = "/bin/x",
				      .duration = 1240000000 };

	ocount_table_render(&table, brief, &text);
	assert_string_equal(op_buffer_as_text(&text), expected);
}

static struct ocount_row row_of(uint64_t count, uint64_t enabled, uint64_t running)
{
	struct ocount_row row = { .event = "cycles" };

	ocount_row_add(&row, (struct ocount_reading){ 7, 50, 20 },
		       (struct ocount_reading){ 7 + count, 50 + enabled, 20 + running });
	return row;
}

static void test_shared_counters_are_scaled_and_marked(void **state)
{
	(void)state;
	assert_renders(row_of(1000000, 400, 100), false,
		       "\nEvents were actively counted for 1.2 seconds.\n"
		       "Event counts (scaled) for /bin/x:\n"
		       "\tEvent                    Count                    % time counted\n"
		       "\tcycles                   4,000,000                25.00\n");
	assert_renders(row_of(5, 100, 100), true, "\ncycles,5,100.00\n");
	assert_renders(row_of(0, 0, 0), true, "\ncycles,0,100.00\n");
	assert_renders(row_of(0, 100, 0), true, "\ncycles,0,0.00\n");
	assert_renders(row_of(5, 1000000, 999999), true, "\ncycles,5,99.99\n");
	assert_renders(row_of(3000000000000000, 8000000000000000, 4000000000000000), true,
		       "\ncycles,6000000000000000,50.00\n");
}

static void test_each_counter_is_scaled_before_the_sum(void **state)
{
	struct ocount_row row = row_of(10, 100, 10);

	(void)state;
	ocount_row_add(&row, (struct ocount_reading){ 0 },
		       (struct ocount_reading){ 1000, 100, 100 });
	assert_renders(row, true, "\ncycles,1100,55.00\n");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_shared_counters_are_scaled_and_marked),
		cmocka_unit_test(test_each_counter_is_scaled_before_the_sum),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
