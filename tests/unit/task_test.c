// What /proc says of real processes.
#include "libop/proc/task.h"

#include <grp.h>
#include <sched.h>
#include <signal.h>
#include <sys/wait.h>

#include "tests/unit/unit.h"

enum { GROUP_COUNT = 1000, FIRST_GROUP = 1000000000 }; // as a directory service hands them out

static int wait_to_be_killed(void *unused __attribute__((unused)))
{
	return pause();
}

UNIT_TEST(a_process_in_many_groups_keeps_its_inner_id)
{
	static _Alignas(16) char stack[64 << 10];
	struct op_task_status status;
	gid_t groups[GROUP_COUNT];
	pid_t child = -1;

	for (size_t i = 0; i < GROUP_COUNT; i++)
		groups[i] = FIRST_GROUP + i;
	if (!setgroups(GROUP_COUNT, groups))
		child = clone(wait_to_be_killed, stack + sizeof(stack), CLONE_NEWPID | SIGCHLD,
			      NULL);
	if (child < 0) {
		print_message("it takes root to set groups and to make a PID namespace\n");
		skip();
		return;
	}
	bool found = op_proc_status(child, &status);
	kill(child, SIGKILL);
	waitpid(child, NULL, 0);
	assert_true(found);
	assert_true(status.nested);
	assert_int_equal(status.inner_tgid, 1);
	assert_int_equal(status.inner_tid, 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_process_in_many_groups_keeps_its_inner_id),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
