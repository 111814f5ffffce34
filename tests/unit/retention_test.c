// Expires made-up slices, one for each minute since 1970.
#include "libop/base/clock.h"
#include "libop/base/file.h"
#include "libop/control/retention.h"
#include "libop/session/layout.h"
#include "tests/unit/unit.h"

#define MINUTE (60 * OP_SECOND)

static struct {
	char directory[32];
	op_strings slices;
	struct op_retention retention;
} run;

static int set_up(void **state __attribute__((unused)))
{
	run = (typeof(run)){ .directory = "/tmp/op-retention-XXXXXX",
			     .retention = { .max_size = UINT64_MAX, .max_age = UINT64_MAX } };
	assert_non_null(mkdtemp(run.directory));
	return 0;
}

static int tear_down(void **state __attribute__((unused)))
{
	op_retention_cleanup(&run.retention);
	op_strings_cleanup(&run.slices);
	assert_ok(op_remove_tree(AT_FDCWD, run.directory));
	return 0;
}

static void put_file(const char *directory, const char *name, size_t size)
{
	op_auto_free char *path = op_format("%s/%s", directory, name);
	op_auto_close int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);

	assert_int_equal(ftruncate(fd, (off_t)size), 0);
}

static void make_slices(size_t count, size_t size)
{
	for (size_t i = 0; i < count; i++) {
		op_auto_free char *name = op_slice_name(i * MINUTE);

		op_vector_push(&run.slices, op_format("%s/%s", run.directory, name));
		assert_int_equal(mkdir(run.slices.items[i], 0700), 0);
		put_file(run.slices.items[i], OP_INFO_FILE, 0);
		put_file(run.slices.items[i], "1-2-3.jo", size);
	}
	op_retention_survey(&run.retention, run.directory, NULL);
}

// The index of the oldest slice that is left, once nothing more is due.
static size_t oldest_after_enforcing(uint64_t open_size, uint64_t now)
{
	op_auto(op_strings) op_strings left = { 0 };

	op_retention_holdings(&run.retention);
	for (size_t i = 0; i < run.slices.count; i++)
		assert_ok(op_retention_enforce(&run.retention, open_size, now));
	assert_ok(op_session_slices(run.directory, &left));
	size_t oldest = run.slices.count - left.count;
	assert_string_equal(left.items[0], run.slices.items[oldest]);
	assert_int_equal(op_retention_holdings(&run.retention).slices, left.count);
	assert_int_equal(op_retention_holdings(&run.retention).oldest, oldest * MINUTE);
	return oldest;
}

UNIT_TEST(the_oldest_make_room_for_the_open_slice)
{
	make_slices(20, 1 << 20);
	run.retention.max_size = 12 << 20;
	assert_int_equal(oldest_after_enforcing(0, 0), 10);
	assert_int_equal(oldest_after_enforcing(3 << 20, 0), 13);
}

UNIT_TEST(room_is_made_before_a_jit_object_comes)
{
	make_slices(10, 1 << 20);
	put_file(run.slices.items[9], "4-5-6" OP_CODE_SUFFIX, 1 << 20);
	run.retention.max_size = 12 << 20;
	assert_int_equal(oldest_after_enforcing(0, 0), 4);
	assert_in_range(op_retention_holdings(&run.retention).size, 7 << 20, 8 << 20);
}

UNIT_TEST(what_a_closed_slice_gains_counts_before_the_next_closes)
{
	make_slices(10, 1 << 20);
	run.retention.max_size = 12 << 20;
	assert_int_equal(oldest_after_enforcing(0, 0), 0);
	put_file(run.slices.items[9], "4-5-6.jo", 5 << 20);
	while (op_now() < run.retention.next_look)
		op_sleep(OP_MILLISECOND);
	assert_int_equal(oldest_after_enforcing(0, 0), 5);
}

UNIT_TEST(a_slice_expires_by_its_end)
{
	make_slices(1000, 0);
	run.retention.max_age = 100 * MINUTE;
	assert_int_equal(oldest_after_enforcing(0, 100 * MINUTE + OP_SECOND), 0);
	assert_int_equal(oldest_after_enforcing(0, 1000 * MINUTE + OP_SECOND), 900);
}

UNIT_TEST(a_slice_that_is_being_read_waits)
{
	int dir;

	make_slices(5, 0);
	run.retention.max_age = OP_SECOND;
	assert_ok(op_slice_pin(run.slices.items[1], &dir));
	assert_int_equal(oldest_after_enforcing(0, 10 * MINUTE), 1);
	close(dir);
	assert_int_equal(oldest_after_enforcing(0, 10 * MINUTE), 4);
}

UNIT_TEST(other_files_are_kept)
{
	make_slices(2, 0);
	op_auto_free char *notes = op_format("%s.kept/notes.ops", run.slices.items[0]);
	put_file(run.slices.items[0], "notes.ops", 1);
	run.retention.max_age = OP_SECOND;
	op_retention_holdings(&run.retention);
	op_auto(op_error) struct op_error *error =
		op_retention_enforce(&run.retention, 0, 10 * MINUTE);
	assert_non_null(error);
	assert_non_null(strstr(error->message, ".kept"));
	assert_int_equal(access(notes, F_OK), 0);
	assert_int_equal(oldest_after_enforcing(0, 10 * MINUTE), 1);
}

UNIT_TEST(a_link_to_a_session_is_not_followed)
{
	op_auto_free char *link = op_format("%s/current", run.directory);

	make_slices(2, 0);
	assert_int_equal(symlink(".", link), 0);
	op_retention_survey(&run.retention, link, NULL);
	assert_int_equal(op_retention_holdings(&run.retention).slices, 0);
}

#define CASE(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		CASE(the_oldest_make_room_for_the_open_slice),
		CASE(a_slice_expires_by_its_end),
		CASE(a_slice_that_is_being_read_waits),
		CASE(other_files_are_kept),
		CASE(a_link_to_a_session_is_not_followed),
		CASE(room_is_made_before_a_jit_object_comes),
		CASE(what_a_closed_slice_gains_counts_before_the_next_closes),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
