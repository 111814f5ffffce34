#include "libop/cli/meter.h"

#include <errno.h>
#include <inttypes.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/stat.h>

#include "libop/base/activity.h"
#include "libop/base/clock.h"
#include "libop/base/io.h"
#include "libop/base/text.h"
#include "libop/base/units.h"

#define DEFAULT_DELAY (500 * OP_MILLISECOND)
#define REDRAW_PERIOD (100 * OP_MILLISECOND)
#define ERASE_REST "\033[K"

enum { DEFAULT_WIDTH = 80 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct {
	const char *program; // NULL if nothing is to be shown
	uint64_t delay;
	uint64_t since; // when there was first something to show, or 0
	const struct op_activity *activity;
	const char *phase;
	bool drawn;
	struct op_buffer line;
} meter;

static void erase(void)
{
	if (meter.drawn)
		op_write_all(STDERR_FILENO, "\r" ERASE_REST, strlen("\r" ERASE_REST));
	meter.drawn = false;
}

// Starts the line. False if there is nothing to tell.
static bool describe(void)
{
	op_buffer_clear(&meter.line);
	if (!meter.program)
		return false;
	op_buffer_printf(&meter.line, "\r%s: ", meter.program);
	size_t bare = meter.line.size;
	op_activity_describe(meter.activity, &meter.line);
	if (meter.line.size == bare && meter.phase)
		op_buffer_text(&meter.line, meter.phase);
	return meter.line.size > bare;
}

static bool in_background(void)
{
	pid_t foreground = tcgetpgrp(STDERR_FILENO);

	return foreground > 0 && foreground != getpgrp();
}

static void draw(void)
{
	uint64_t elapsed = op_now() - meter.since;
	struct winsize window = { 0 };

	if (elapsed < meter.delay || !describe() || in_background())
		return;
	if (elapsed >= OP_SECOND)
		op_buffer_printf(&meter.line, " (%" PRIu64 " s)", elapsed / OP_SECOND);
	// A line that wrapped could not be erased.
	ioctl(STDERR_FILENO, TIOCGWINSZ, &window);
	meter.line.size = OP_MIN(meter.line.size, (size_t)(window.ws_col ?: DEFAULT_WIDTH));
	op_buffer_text(&meter.line, ERASE_REST);
	op_write_all(STDERR_FILENO, meter.line.data, meter.line.size);
	meter.drawn = true;
}

// In a thread, because the work may be one long call into another library.
static _Noreturn void *keep_drawing(void *unused __attribute__((unused)))
{
	for (;;) {
		op_sleep(REDRAW_PERIOD);
		pthread_mutex_lock(&lock);
		draw();
		pthread_mutex_unlock(&lock);
	}
}

static void start_drawing(void)
{
	pthread_t thread;
	sigset_t all;
	sigset_t saved;

	meter.since = op_now();
	// Signals are the command's to take.
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &saved);
	if (!pthread_create(&thread, NULL, keep_drawing, NULL))
		pthread_detach(thread);
	pthread_sigmask(SIG_SETMASK, &saved, NULL);
}

// Call it with the lock held. `news` is worth showing before the next redraw.
static void update(bool news)
{
	int saved = errno;

	if (!describe())
		erase();
	else if (!meter.since)
		start_drawing();
	if (news && !meter.delay)
		draw();
	errno = saved;
}

static void watch(const struct op_activity *innermost)
{
	pthread_mutex_lock(&lock);
	bool begun = innermost && innermost->outer == meter.activity;
	meter.activity = innermost;
	update(begun && innermost->what);
	pthread_mutex_unlock(&lock);
}

// Whatever reads a pipe, such as a pager, may be using the terminal.
static bool has_terminal_to_itself(void)
{
	struct stat output;

	return isatty(STDERR_FILENO) && !op_equal(getenv("TERM") ?: "", "dumb") &&
	       !fstat(STDOUT_FILENO, &output) && !S_ISFIFO(output.st_mode) &&
	       !S_ISSOCK(output.st_mode);
}

struct op_error *op_meter_start(const char *program)
{
	const char *delay = getenv(OP_PROGRESS_DELAY_VARIABLE);

	if (!has_terminal_to_itself())
		return NULL;
	meter.delay = DEFAULT_DELAY;
	if (delay && *delay)
		OP_TRY(op_error_context(op_parse_duration(delay, 0, &meter.delay),
					OP_PROGRESS_DELAY_VARIABLE));
	meter.program = program;
	op_activity_watch(watch);
	return NULL;
}

void op_meter_stop(void)
{
	pthread_mutex_lock(&lock);
	meter.program = NULL;
	erase();
	pthread_mutex_unlock(&lock);
}

void op_meter_phase(const char *what)
{
	pthread_mutex_lock(&lock);
	meter.phase = what;
	update(true);
	pthread_mutex_unlock(&lock);
}

void op_meter_print(const char *lines)
{
	pthread_mutex_lock(&lock);
	erase();
	fputs(lines, stderr);
	pthread_mutex_unlock(&lock);
}
