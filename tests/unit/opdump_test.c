#include <sys/mman.h>
#include <sys/stat.h>

#include "libop/base/clock.h"
#include "libop/base/io.h"
#include "libop/jit/opdump_reader.h"
#include "tests/unit/unit.h"

enum { HEADER_SIZE = 40, LOAD_SIZE = 48 };

static int dump;
static uint32_t second; // long enough ago to have ended
static struct op_code_source *source;

static void write_header(void)
{
	uint32_t header[] = { 0x4f74496a, 1, HEADER_SIZE, 0, 0, 0, second, 0, 'e', 0 };

	assert_true(op_write_all(dump, header, sizeof(header)));
}

// Writes the bytes from `from` to `to` of a load with a name of one letter.
static void write_load(char name, uint32_t address, size_t from, size_t to)
{
	uint32_t load[] = { 0, LOAD_SIZE, second, 0, address, 0, 0, 0, 16, 0, name, 0 };

	assert_true(op_write_all(dump, (char *)load + from, to - from));
}

static int begin(void **state __attribute__((unused)))
{
	dump = memfd_create("dump", 0);
	second = op_wall_clock() / OP_SECOND - 2;
	write_header();
	assert_null(op_opdump_open(dup(dump), "dump", 0, &source));
	return 0;
}

static int end(void **state __attribute__((unused)))
{
	op_code_source_free(source);
	return close(dump);
}

// The name in the result is no longer valid.
static struct op_code expect_load(const char *name)
{
	struct op_code_event event;
	struct op_code code;

	assert_true(source->type->next(source, &event));
	assert_true(source->type->code(source, event.cookie, &code));
	assert_string_equal(code.name, name);
	return code;
}

static void expect_end(const char *warning)
{
	struct op_code_event event;

	assert_false(source->type->next(source, &event));
	op_auto(op_error) struct op_error *damage = source->type->damage(source);
	assert_string_equal(damage ? damage->message : "", warning);
}

UNIT_TEST(reuse_within_a_second_is_ordered_and_flagged)
{
	write_load('a', 64, 0, LOAD_SIZE);
	write_load('b', 128, 0, LOAD_SIZE);
	write_load('c', 64, 0, LOAD_SIZE);
	write_load('d', 72, 0, LOAD_SIZE);
	struct op_code a = expect_load("a");
	struct op_code b = expect_load("b");
	struct op_code c = expect_load("c");
	struct op_code d = expect_load("d");

	assert_int_equal(b.flags, 0);
	assert_int_equal(a.flags & c.flags & d.flags, OP_CODE_UNCERTAIN);
	assert_int_equal(b.time, a.time);
	assert_in_range(c.time - a.time, OP_SECOND / 4, OP_SECOND / 2);
	assert_int_equal(d.time - c.time, c.time - a.time);
}

// How long after the first of two loads at one address the second is placed.
static uint64_t reuse_delay(bool closed, long written)
{
	uint32_t closing[] = { 2, 16, second, 0 };
	struct timespec times[] = { { second, written }, { second, written } };

	write_load('a', 64, 0, LOAD_SIZE);
	write_load('b', 64, 0, LOAD_SIZE);
	assert_true(op_write_all(dump, closing, closed ? sizeof(closing) : 0));
	assert_int_equal(futimens(dump, times), 0);
	uint64_t first = expect_load("a").time;
	return expect_load("b").time - first;
}

UNIT_TEST(the_last_load_has_the_time_of_the_file)
{
	assert_in_range(reuse_delay(false, 800 * OP_MILLISECOND), 700 * OP_MILLISECOND,
			900 * OP_MILLISECOND);
}

UNIT_TEST(the_last_load_has_its_turn_before_the_close)
{
	assert_in_range(reuse_delay(true, 800 * OP_MILLISECOND), 300 * OP_MILLISECOND,
			500 * OP_MILLISECOND);
}

UNIT_TEST(half_a_record_waits_for_the_rest)
{
	write_load('a', 64, 0, 20);
	expect_end("dump is cut short after byte 40");
	write_load('a', 64, 20, LOAD_SIZE);
	expect_load("a");
	expect_end("");
}

UNIT_TEST(damage_keeps_what_came_before)
{
	write_load('a', 64, 0, LOAD_SIZE);
	assert_int_equal(ftruncate(dump, 4096), 0);
	expect_load("a");
	expect_end("dump is damaged at byte 88: some code is not named");
}

UNIT_TEST(a_dump_written_anew_is_read_from_its_start)
{
	write_load('a', 64, 0, LOAD_SIZE);
	expect_load("a");
	assert_int_equal(ftruncate(dump, 0) | lseek(dump, 0, SEEK_SET), 0);
	second++;
	write_header();
	write_load('b', 128, 0, LOAD_SIZE);
	expect_load("b");
	expect_end("");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup_teardown(reuse_within_a_second_is_ordered_and_flagged, begin,
						end),
		cmocka_unit_test_setup_teardown(the_last_load_has_the_time_of_the_file, begin, end),
		cmocka_unit_test_setup_teardown(the_last_load_has_its_turn_before_the_close, begin,
						end),
		cmocka_unit_test_setup_teardown(half_a_record_waits_for_the_rest, begin, end),
		cmocka_unit_test_setup_teardown(damage_keeps_what_came_before, begin, end),
		cmocka_unit_test_setup_teardown(a_dump_written_anew_is_read_from_its_start, begin,
						end),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
