#include "agents/optrace/control.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <sys/random.h>
#include <unistd.h>

#include "agents/optrace/harvest.h"
#include "agents/optrace/hooks.h"
#include "agents/optrace/threads.h"
#include "libop/base/clock.h"

#pragma GCC visibility push(default)
#include "agents/optrace/optrace.h"
#pragma GCC visibility pop

// What a thread puts aside while it holds the lock.
struct turn {
	struct recorder *recorder;
	sigset_t signals;
	int cancel_state;
	int saved_errno;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct op_own_process process;
static struct op_call_dump dump;
static _Atomic pid_t owner; // 0 before start-up
static struct turn fork_turn;
static bool is_forked;

static void start_tally(void)
{
	if (getrandom(&dump.tally, sizeof(dump.tally), GRND_NONBLOCK) != sizeof(dump.tally))
		dump.tally = op_wall_clock() ^ (uint64_t)getpid() << 40;
	dump.serial = 0;
	process.since = op_now();
	process.cpu_since = op_clock_read(CLOCK_PROCESS_CPUTIME_ID);
}

// With signals blocked, a handler that exits cannot wait for its own thread's lock.
static struct turn begin_turn(void)
{
	struct turn turn = { .saved_errno = errno };
	sigset_t all;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &turn.signals);
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &turn.cancel_state);
	turn.recorder = hooks_hold();
	pthread_mutex_lock(&lock);
	if (!owner) {
		settings_load();
		op_own_process_init(&process);
		start_tally();
		owner = getpid();
	}
	return turn;
}

static void end_turn(struct turn turn)
{
	pthread_mutex_unlock(&lock);
	hooks_release(turn.recorder);
	pthread_setcancelstate(turn.cancel_state, NULL);
	pthread_sigmask(SIG_SETMASK, &turn.signals, NULL);
	errno = turn.saved_errno;
}

static void refresh_modules(void)
{
	harvest_find_modules();
	if (!op_own_modules_refresh(&traced_modules))
		return;
	harvest_find_modules();
	for (struct recorder *recorder = threads_recorders(); recorder; recorder = recorder->next)
		recorder_attend(recorder, ATTEND_UNLOAD);
}

static void reset(void)
{
	harvest(NULL, dump, true);
	start_tally();
}

static int write_slice(bool then_reset)
{
	struct op_own_slice slice;

	// A program without hooks, such as a shell on the way to the real one, leaves nothing.
	if (!threads_recorders() && !threads_unrecorded_calls())
		return 0;
	// Another thread may have held the loader's lock at the fork, and would hold it for ever.
	if (!is_forked || !harvest_find_modules())
		refresh_modules();
	op_own_slice_begin(&slice, &process, &traced_modules, "liboptrace");
	dump.process = slice.process_info;
	dump.serial++;
	// If there is nowhere to write, the figures stay for a later dump.
	then_reset = then_reset && !slice.error;
	harvest(&slice, dump, then_reset);
	int code = op_own_slice_commit(&slice);
	if (then_reset)
		start_tally();
	return code;
}

static int take_dump(bool then_reset)
{
	struct turn turn = begin_turn();
	int code = write_slice(then_reset);

	end_turn(turn);
	return code;
}

int optrace_dump(void)
{
	return take_dump(false);
}

int optrace_flush(void)
{
	return take_dump(true);
}

void optrace_reset(void)
{
	struct turn turn = begin_turn();

	reset();
	end_turn(turn);
}

void control_executing(void)
{
	// The child of a vfork() or a bare clone() sees figures that are its parent's.
	if (owner != getpid())
		return;
	int saved = errno;
	int code = optrace_flush();
	if (code)
		complain("cannot write to %s: %s; set OP_SESSION_DIR to a writable directory",
			 process.session, strerrordesc_np(code));
	errno = saved;
}

void control_exiting(void)
{
	if (owner != getpid())
		return;
	hooks_close_frames();
	control_executing();
}

void control_check_modules(void)
{
	struct turn turn = begin_turn();

	refresh_modules();
	end_turn(turn);
}

static void before_fork(void)
{
	struct turn turn = begin_turn();

	if (!harvest_find_modules() || (!is_forked && threads_recorders()))
		refresh_modules();
	fork_turn = turn;
}

static void after_fork_in_parent(void)
{
	end_turn(fork_turn);
}

static void after_fork_in_child(void)
{
	owner = getpid();
	is_forked = true;
	op_own_process_forked(&process);
	threads_forked();
	reset();
	end_turn(fork_turn);
}

static void at_exit(int status, void *unused)
{
	(void)status;
	(void)unused;
	control_exiting();
}

__attribute__((constructor)) static void start(void)
{
	struct turn turn = begin_turn();

	threads_prepare();
	pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
	// Unlike a destructor, this runs after those of every other library.
	on_exit(at_exit, NULL);
	end_turn(turn);
}
