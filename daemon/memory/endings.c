#include "daemon/memory/endings.h"

#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "libop/base/alloc.h"
#include "libop/base/clock.h"

// Most exits are of processes that are not profiled, so nobody takes them.
#define SWEEP_INTERVAL (2 * OP_SECOND)

void op_endings_init(struct op_endings *endings)
{
	*endings = (struct op_endings){ .socket = op_exits_open() };
}

static void forget(struct op_map *exits)
{
	op_map_each(slot, exits)
		free(op_map_get_pointer(exits, slot->key));
	op_map_cleanup(exits);
}

void op_endings_cleanup(struct op_endings *endings)
{
	op_descriptor_cleanup(&endings->socket);
	forget(&endings->exits[0]);
	forget(&endings->exits[1]);
}

void op_endings_gather(struct op_endings *endings)
{
	if (op_now() >= endings->next_sweep) {
		endings->next_sweep = op_now() + SWEEP_INTERVAL;
		forget(&endings->exits[1]);
		endings->exits[1] = endings->exits[0];
		endings->exits[0] = (struct op_map){ 0 };
	}
	for (struct op_exit exit; endings->socket >= 0 && op_exits_next(endings->socket, &exit);) {
		free(op_map_get_pointer(&endings->exits[0], exit.tid));
		op_map_put_pointer(&endings->exits[0], exit.tid, op_memdup(&exit, sizeof(exit)));
	}
}

bool op_endings_take(struct op_endings *endings, uint32_t tid, struct op_exit *exit)
{
	for (size_t age = 0; age < OP_LENGTH(endings->exits); age++) {
		op_auto_free struct op_exit *found = op_map_get_pointer(&endings->exits[age], tid);

		if (found) {
			*exit = *found;
			op_map_put(&endings->exits[age], tid, 0);
			return true;
		}
	}
	return false;
}

bool op_child_peak(pid_t child, uint64_t *peak)
{
	siginfo_t info = { 0 };
	struct rusage usage = { 0 };
	// libc's waitid() lacks the last argument.
	long failed = syscall(SYS_waitid, P_PID, child, &info, WEXITED | WNOHANG | WNOWAIT, &usage);

	*peak = (uint64_t)usage.ru_maxrss * 1024;
	return !failed && info.si_pid;
}
