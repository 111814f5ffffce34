// What /proc says of cgroups and namespaces, on kinds of machine that the tests may not run on.
#include "libop/proc/cgroup.h"

#include "libop/proc/namespaces.h"
#include "tests/unit/unit.h"

UNIT_TEST(the_most_telling_hierarchy_is_chosen)
{
	static const char *const cases[][2] = {
		{ "0::/system.slice/a:b.service\n", "/system.slice/a:b.service" },
		{ "0::/gone (deleted)\n", "/gone" },
		{ "2:memory:/m\n1:name=systemd:/s\n0::/\n", "/s" },
		{ "1:name=systemd:/s\n0::/unified\n", "/unified" },
		{ "3:cpuset:/set\n2:cpuacct,cpu:/docker/1\n", "/docker/1" },
		{ "4:perf_event:/p\n0::/unified\n", "/p" },
		{ "2:memory:/\n0::/\n", "/" },
	};

	for (size_t i = 0; i < OP_LENGTH(cases); i++) {
		op_auto_free char *path = op_cgroup_parse(cases[i][0]);

		assert_string_equal(path, cases[i][1]);
	}
	assert_null(op_cgroup_parse("0:\n"));
}

#define MEMORY "29 24 0:25 / /cg/memory rw - cgroup cgroup rw,memory\n"
#define UNIFIED "30 24 0:26 / /cg/the\\040tree rw shared:4 - cgroup2 cgroup2 rw\n"
#define PERF "31 24 0:27 /docker/1 /cg/perf rw - cgroup cgroup rw,perf_event\n"

UNIT_TEST(the_mount_is_the_one_that_perf_events_use)
{
	op_auto(op_cgroup_mount) struct op_cgroup_mount mount = { 0 };

	assert_false(op_cgroup_mount_parse(MEMORY, "perf_event", &mount));
	assert_true(op_cgroup_mount_parse(MEMORY UNIFIED, "perf_event", &mount));
	assert_string_equal(mount.directory, "/cg/the tree");
	assert_true(op_cgroup_mount_parse(UNIFIED PERF MEMORY, "perf_event", &mount));
	assert_string_equal(mount.directory, "/cg/perf");
	assert_string_equal(mount.root, "/docker/1");
}

UNIT_TEST(a_negative_clock_offset_has_positive_nanoseconds)
{
	int64_t offset;

	assert_true(op_clock_offset_parse("monotonic   -2 500000000\nboottime 0 0\n", &offset));
	assert_true(offset == -1500000000);
	assert_false(op_clock_offset_parse("monotonic 99999999999 0\n", &offset));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_most_telling_hierarchy_is_chosen),
		cmocka_unit_test(the_mount_is_the_one_that_perf_events_use),
		cmocka_unit_test(a_negative_clock_offset_has_positive_nanoseconds),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
