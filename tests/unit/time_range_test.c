// The forms of a time, in zones with and without daylight-saving time.
#include "tests/unit/unit.h"

#include <stdio.h>

#include "libop/base/clock.h"
#include "pp/model/time_range.h"
#include "tests/random.h"

#define BERLIN "CET-1CEST,M3.5.0,M10.5.0/3"
#define DAY (86400 * OP_SECOND)

enum { SEEDS = 4000 };

static const char *const zones[] = { "UTC0", BERLIN, "EST5EDT,M3.2.0,M11.1.0", "NPT-5:45",
				     "LHST-10:30LHDT-11,M10.1.0,M4.1.0" };

// By the C library, so that it does not depend on what is tested.
static uint64_t utc(const char *text)
{
	struct tm parts = { 0 };

	assert_non_null(strptime(text, "%Y-%m-%d %H:%M:%S", &parts));
	return timegm(&parts) * OP_SECOND;
}

static void expect(const char *now, const char *from, const char *to, const char *start,
		   const char *end)
{
	struct op_time_range range;

	assert_ok(op_time_range_parse(from, to, utc(now), utc("2026-01-01 00:00:00"), &range));
	assert_int_equal(range.from, start ? utc(start) : 0);
	assert_int_equal(range.to, end ? utc(end) : 0);
}

static void refuse(const char *now, const char *from, const char *to, const char *why)
{
	struct op_time_range range;

	assert_error(op_time_range_parse(from, to, utc(now), 0, &range), why);
}

UNIT_TEST(every_form_is_read)
{
	static const char *const same[] = { "03:12",
					    "3:12:00",
					    "2026-12-25 03:12",
					    "2026-12-25T02:12Z",
					    "2026-12-25T07:42:00+05:30",
					    "2026-12-24T21:12-0500",
					    "20261225T021200.000Z",
					    "-48m" };

	setenv("TZ", BERLIN, true);
	for (size_t i = 0; i < OP_LENGTH(same); i++)
		expect("2026-12-25 03:00:00", same[i], NULL, "2026-12-25 02:12:00", NULL);
	expect("2026-12-25 03:00:00", NULL, "+10s", NULL, "2026-01-01 00:00:10");
}

UNIT_TEST(what_is_no_time_is_refused_with_the_forms)
{
	static const char *const bad[] = { "",
					   "3",
					   "24:00",
					   "03:60",
					   "03:1",
					   "03:12:",
					   "03:12:30.",
					   "03:12Z",
					   "15m",
					   "-15",
					   "+-1s",
					   "2026-02-30 03:12",
					   "2026-12-25",
					   "2026-00-10 03:12",
					   "1969-12-31 03:12",
					   "2026-12-25 03:12+1",
					   "12/25/2026 03:12" };

	for (size_t i = 0; i < OP_LENGTH(bad); i++)
		refuse("2026-12-25 03:00:00", bad[i], NULL, OP_TIME_FORMS);
}

UNIT_TEST(a_range_of_clock_times_may_be_unfinished_or_span_midnight)
{
	setenv("TZ", "UTC0", true);
	expect("2026-12-25 03:11:00", "03:12", "03:15", "2026-12-24 03:12:00",
	       "2026-12-24 03:15:00");
	expect("2026-12-25 03:13:00", "03:12", "03:15", "2026-12-25 03:12:00",
	       "2026-12-25 03:15:00");
	expect("2026-12-25 00:01:00", "23:58", "00:02", "2026-12-24 23:58:00",
	       "2026-12-25 00:02:00");
	expect("2026-12-25 10:00:00", "23:58", "00:02", "2026-12-24 23:58:00",
	       "2026-12-25 00:02:00");
	refuse("2026-12-25 10:00:00", "03:15", "03:12", "not after its start");
	refuse("2026-12-25 10:00:00", "03:15", "03:15", "not after its start");
}

UNIT_TEST(skipped_and_repeated_local_times_are_refused)
{
	setenv("TZ", BERLIN, true);
	refuse("2026-03-29 10:00:00", "02:30", NULL, "does not exist");
	refuse("2026-12-25 10:00:00", "2026-03-29 02:30", NULL, "does not exist");
	refuse("2026-10-25 10:00:00", "02:30", NULL, "ambiguous");
	refuse("2026-12-25 10:00:00", "2026-10-25 02:00", NULL, "ambiguous");
	expect("2026-03-29 00:00:00", "02:30", NULL, "2026-03-28 01:30:00", NULL);
	expect("2026-10-25 10:00:00", "01:59", "03:00", "2026-10-24 23:59:00",
	       "2026-10-25 02:00:00");
}

UNIT_TEST(printed_times_are_read_back)
{
	for (uint64_t i = 0, seed = 1; i < SEEDS; i++) {
		uint64_t time = utc("2026-01-01 00:00:00") + random_below(&seed, 365 * DAY);
		struct op_time_range range;

		setenv("TZ", zones[i % OP_LENGTH(zones)], true);
		tzset();
		assert_ok(op_time_range_parse(op_format_time(time).text, NULL, time, 0, &range));
		assert_int_equal(range.from, time - time % OP_MILLISECOND);
	}
}

UNIT_TEST(a_clock_time_is_its_latest_past_occurrence)
{
	for (uint64_t i = 0, seed = 2; i < 10 * (uint64_t)SEEDS; i++) {
		time_t then =
			(time_t)((utc("2026-01-01 00:00:00") + random_below(&seed, 365 * DAY)) /
				 OP_SECOND);
		uint64_t now = then * OP_SECOND + random_below(&seed, DAY / 24 * 22);
		struct op_time_range range;
		char text[16];

		setenv("TZ", zones[i % OP_LENGTH(zones)], true);
		tzset();
		strftime(text, sizeof(text), "%H:%M:%S", localtime(&then));
		long offset_before = localtime(&(time_t){ then - 3600 })->tm_gmtoff;
		long offset_after = localtime(&(time_t){ then + 3600 })->tm_gmtoff;
		op_auto(op_error) struct op_error *error =
			op_time_range_parse(text, NULL, now, 0, &range);
		if (error)
			assert_true(offset_after < offset_before &&
				    strstr(error->message, "ambiguous"));
		else
			assert_int_equal(range.from, then * OP_SECOND);
	}
}

UNIT_TEST(shares_of_abutting_ranges_add_up)
{
	for (uint64_t i = 0, seed = 3; i < SEEDS; i++) {
		uint64_t start = random_below(&seed, 100);
		uint64_t end = start + random_below(&seed, 100);
		uint64_t middle = 1 + random_below(&seed, 200);
		uint64_t amount = random_magnitude(&seed);

		assert_int_equal(
			op_range_share((struct op_time_range){ 0, middle }, start, end, amount) +
				op_range_share((struct op_time_range){ middle, 0 }, start, end,
					       amount),
			amount);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_form_is_read),
		cmocka_unit_test(what_is_no_time_is_refused_with_the_forms),
		cmocka_unit_test(a_range_of_clock_times_may_be_unfinished_or_span_midnight),
		cmocka_unit_test(skipped_and_repeated_local_times_are_refused),
		cmocka_unit_test(printed_times_are_read_back),
		cmocka_unit_test(a_clock_time_is_its_latest_past_occurrence),
		cmocka_unit_test(shares_of_abutting_ranges_add_up),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
