// libopagent's entry points, and its life among threads, forks and exits.
#pragma GCC visibility push(default)
#include "agents/opagent/opagent.h"
#pragma GCC visibility pop

#include <errno.h>
#include <pthread.h>

#include "agents/opagent/journal.h"
#include "libop/base/clock.h"

// All handles share one log, which lasts until the library is unloaded.
static struct {
	pthread_mutex_t lock;
	struct opagent_journal journal;
	size_t handles;
	bool inherited; // the journal is our parent's
	int failure; // why no log is to be opened any more, or 0
} agent = { .lock = PTHREAD_MUTEX_INITIALIZER };

// What a call restores when it returns.
struct caller {
	int cancel_state;
	int error;
};

static void lock(void)
{
	pthread_mutex_lock(&agent.lock);
}

static void unlock(void)
{
	pthread_mutex_unlock(&agent.lock);
}

static void unlock_in_child(void)
{
	agent.inherited = true;
	unlock();
}

static __attribute__((constructor)) void on_load(void)
{
	agent.failure = pthread_atfork(lock, unlock, unlock_in_child);
}

static __attribute__((destructor)) void on_unload(void)
{
	struct timespec deadline = op_to_timespec(op_wall_clock() + 100 * OP_MILLISECOND);

	// A signal handler may have called exit() while its own thread held the lock.
	if (pthread_mutex_timedlock(&agent.lock, &deadline))
		return;
	opagent_journal_cleanup(&agent.journal);
	agent.failure = EIO;
	unlock();
}

// A thread that was cancelled in a write would keep the lock.
static struct caller enter(void)
{
	struct caller caller = { .error = errno };

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &caller.cancel_state);
	lock();
	return caller;
}

static int leave(struct caller caller, int failure)
{
	unlock();
	pthread_setcancelstate(caller.cancel_state, NULL);
	errno = failure ?: caller.error;
	return failure ? -1 : 0;
}

static int need_own_log(void)
{
	if (agent.inherited)
		opagent_journal_cleanup(&agent.journal);
	agent.inherited = false;
	if (agent.failure || agent.journal.log)
		return agent.failure;
	int failure = opagent_journal_open(&agent.journal);
	// A child with an inherited handle would try, and complain, on every call.
	agent.failure = agent.handles ? failure : 0;
	return failure;
}

static bool is_open(op_agent_t handle)
{
	return handle == &agent && agent.handles;
}

static int prepare(op_agent_t handle, bool valid_arguments)
{
	return is_open(handle) && valid_arguments ? need_own_log() : EINVAL;
}

op_agent_t op_open_agent(void)
{
	struct caller caller = enter();
	int failure = need_own_log();

	agent.handles += !failure;
	return leave(caller, failure) ? NULL : &agent;
}

int op_close_agent(op_agent_t handle)
{
	struct caller caller = enter();
	bool valid = is_open(handle);

	agent.handles -= valid;
	return leave(caller, valid ? 0 : EINVAL);
}

int op_write_native_code(op_agent_t handle, const char *name, uint64_t vma, const void *code,
			 unsigned int size)
{
	struct caller caller = enter();
	int failure = prepare(handle, name && vma + size >= vma);

	return leave(caller,
		     failure ?: opagent_journal_load(&agent.journal, name, vma, code, size));
}

int op_write_debug_line_info(op_agent_t handle, const void *code, size_t count,
			     const struct debug_line_info *lines)
{
	struct caller caller = enter();
	int failure = prepare(handle, lines || !count);

	return leave(caller, failure ?: opagent_journal_lines(&agent.journal, code, lines, count));
}

int op_unload_native_code(op_agent_t handle, uint64_t vma)
{
	struct caller caller = enter();

	return leave(caller, prepare(handle, true) ?: opagent_journal_unload(&agent.journal, vma));
}

int op_major_version(void)
{
	return 1;
}

int op_minor_version(void)
{
	return 0;
}
