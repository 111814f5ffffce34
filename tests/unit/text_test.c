// Text and quantities.
#include "libop/base/text.h"

#include "libop/base/clock.h"
#include "libop/base/units.h"
#include "tests/unit/unit.h"

#define BAD "\xef\xbf\xbd"

UNIT_TEST(printable_text_is_valid_utf8_without_controls)
{
	static const char *const cases[][2] = {
		{ "a; <b> \xc3\xa9", "a; <b> \xc3\xa9" },
		{ "\x1b[2J\n", BAD "[2J" BAD },
		{ "\xc2\x9b", BAD },
		{ "cut \xe2\x82", "cut " BAD BAD },
		{ "\xc0\xaf", BAD },
		{ "\xed\xa0\xbd\xed\xb8\x80", "\xf0\x9f\x98\x80" },
		{ "\xed\xa0\xbdx", BAD "x" },
	};

	for (size_t i = 0; i < OP_LENGTH(cases); i++) {
		op_auto(op_buffer) struct op_buffer out = { 0 };

		op_append_printable(&out, cases[i][0]);
		assert_string_equal(op_buffer_as_text(&out), cases[i][1]);
	}
}

UNIT_TEST(lists_split_at_unescaped_commas)
{
	op_auto(op_strings) op_strings items = { 0 };

	op_split_list(",a\\,b,,c\\", &items);
	assert_int_equal(items.count, 2);
	assert_string_equal(items.items[0], "a,b");
	assert_string_equal(items.items[1], "c\\");
}

UNIT_TEST(commands_are_quoted_for_a_shell)
{
	op_auto(op_buffer) struct op_buffer out = { 0 };

	op_append_command(&out, (const char *const[]){ "ls", "-l", "", "it's $x", NULL });
	assert_string_equal(op_buffer_as_text(&out), "ls -l '' 'it'\\''s $x'");
}

UNIT_TEST(numbers)
{
	uint64_t value;

	assert_ok(op_parse_number("010", 0, 99, &value));
	assert_int_equal(value, 10);
	assert_ok(op_parse_number("0x1f", 0, 99, &value));
	assert_int_equal(value, 31);
	assert_error(op_parse_number("-1", 0, UINT64_MAX, &value), "not a whole number");
	assert_error(op_parse_number("100", 0, 99, &value), "from 0 to 99");
	assert_error(op_parse_number("18446744073709551616", 0, UINT64_MAX, &value), "range");
}

UNIT_TEST(durations)
{
	static const char *const bad[] = { "", "5", ".s", "1.2.3s", "-1s", "1 s", "999999999d" };
	uint64_t value;

	assert_ok(op_parse_duration("1.5m", 0, &value));
	assert_int_equal(value, 90 * OP_SECOND);
	assert_ok(op_parse_duration("250", OP_MILLISECOND, &value));
	assert_int_equal(value, OP_SECOND / 4);
	assert_ok(op_parse_duration("0", 0, &value));
	assert_int_equal(value, 0);
	for (size_t i = 0; i < OP_LENGTH(bad); i++)
		assert_error(op_parse_duration(bad[i], 0, &value), "such as 30s");
	assert_string_equal(op_format_duration(1500 * OP_MICROSECOND).text, "1.5 ms");
	assert_string_equal(op_format_duration(3720 * OP_SECOND).text, "1 h 02 min");
}

UNIT_TEST(sizes)
{
	uint64_t value;

	assert_ok(op_parse_size("1.5KiB", &value));
	assert_int_equal(value, 1536);
	assert_ok(op_parse_size("2g", &value));
	assert_int_equal(value, UINT64_C(2) << 30);
	assert_error(op_parse_size("1iB", &value), "not a size");
	assert_error(op_parse_size("99999999T", &value), "not a size");
	assert_string_equal(op_format_size(1023).text, "1023 B");
	assert_string_equal(op_format_size(3 << 19).text, "1.5 MiB");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(printable_text_is_valid_utf8_without_controls),
		cmocka_unit_test(lists_split_at_unescaped_commas),
		cmocka_unit_test(commands_are_quoted_for_a_shell),
		cmocka_unit_test(numbers),
		cmocka_unit_test(durations),
		cmocka_unit_test(sizes),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
