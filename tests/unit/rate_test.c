// The rate's answer to seconds of known loss and cost.
#include "daemon/collector/rate.h"
#include <stdio.h>

#include "libop/base/clock.h"
#include "tests/unit/unit.h"

static struct {
	struct op_rate rate;
	struct op_slice slice;
	uint64_t now;
	uint64_t cpu_time;
	uint32_t factor;
	char notice[256];
} the;

static struct op_error *slow_down(struct op_source *source __attribute__((unused)), uint32_t factor)
{
	the.factor = factor;
	return NULL;
}

static void notify(const char *text)
{
	snprintf(the.notice, sizeof(the.notice), "%s", text);
}

// Gives the factor after so many seconds of 2,000 samples.
static uint32_t pass(unsigned seconds, uint64_t lost, uint64_t cpu_percent)
{
	static const struct op_source_type type = { .slow_down = slow_down };

	while (seconds--) {
		for (int i = 0; i < 2000; i++)
			op_rate_count(&the.rate, &(struct op_trace){ .type = OP_TRACE_SAMPLE });
		op_rate_count(&the.rate,
			      &(struct op_trace){ .type = OP_TRACE_LOST_SAMPLES, .lost = lost });
		the.now += OP_SECOND;
		the.cpu_time += cpu_percent * OP_SECOND / 100;
		op_rate_adapt(&the.rate, &(struct op_source){ .type = &type }, &the.slice, the.now,
			      the.cpu_time);
	}
	return the.factor;
}

UNIT_TEST(the_rate_falls_under_overload_and_comes_back)
{
	static const struct op_collector_options options = { .notify = notify };

	the.slice = (struct op_slice){ &options, op_strdup("slice"), .dir = -1 };
	the.factor = 1;
	assert_int_equal(pass(5, 10, 70), 1);
	assert_int_equal(pass(1, 100, 5), 2);
	assert_int_equal(pass(1, 0, 90), 4);
	assert_non_null(strstr(the.notice, "lowered to 1/4 at 2"));
	assert_int_equal(pass(30, 0, 50), 4);
	assert_int_equal(pass(9, 0, 5), 4);
	assert_int_equal(pass(1, 0, 5), 2);
	// After a relapse it waits twice as long.
	assert_int_equal(pass(1, 100, 5), 4);
	assert_int_equal(pass(19, 0, 5), 4);
	assert_int_equal(pass(21, 0, 5), 1);
	assert_non_null(strstr(the.notice, "back in full"));
	assert_int_equal(pass(20, 100, 5), 64);

	// A new slice is told too.
	op_map_cleanup(&the.slice.notices_given);
	the.slice.serial++;
	the.notice[0] = 0;
	pass(1, 0, 5);
	assert_non_null(strstr(the.notice, "lowered to 1/64"));
	op_slice_release(&the.slice);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_rate_falls_under_overload_and_comes_back),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
