#include "pp/live/terminal.h"

#include <errno.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <termios.h>

#include "libop/base/clock.h"
#include "libop/base/io.h"
#include "libop/base/text.h"
#include "libop/cli/meter.h"
#include "libop/cli/signals.h"
#include "libop/session/layout.h"
#include "pp/command/command.h"
#include "pp/live/screen.h"

// The other screen, with no cursor. Wrapping is off, so the terminal cuts long lines itself.
#define ENTER "\033[?1049h\033[?25l\033[?7l"
#define LEAVE "\033[?7h\033[?25h\033[?1049l"
#define DEFAULT_LENGTH (5 * OP_SECOND)

enum { DEFAULT_ROWS = 24 };

struct terminal {
	bool has_keys;
	struct termios original;
	int signals;
};

static bool show(const char *text)
{
	return op_write_all(STDOUT_FILENO, text, strlen(text));
}

static void enter(struct terminal *terminal)
{
	terminal->has_keys = !tcgetattr(STDIN_FILENO, &terminal->original);
	struct termios raw = terminal->original;

	raw.c_lflag &= ~(ICANON | ECHO);
	raw.c_cc[VMIN] = 1;
	raw.c_cc[VTIME] = 0;
	if (terminal->has_keys)
		tcsetattr(STDIN_FILENO, TCSANOW, &raw);
	show(ENTER);
}

static void leave(const struct terminal *terminal)
{
	show(LEAVE);
	if (terminal->has_keys)
		tcsetattr(STDIN_FILENO, TCSANOW, &terminal->original);
}

static bool draw(const struct op_window *window)
{
	op_auto(op_strings) op_strings lines = { 0 };
	op_auto(op_buffer) struct op_buffer out = { 0 };
	struct winsize size = { 0 };

	ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
	op_live_screen(window, size.ws_row ?: DEFAULT_ROWS, &lines);
	op_buffer_text(&out, "\033[H");
	op_vector_each(line, &lines)
		op_buffer_printf(&out, "%s\033[J%s", line == lines.items ? "" : "\r\n", *line);
	return show(op_buffer_as_text(&out));
}

// Waits for a key, a signal or the deadline. False means quit.
static bool await(struct terminal *terminal, uint64_t deadline)
{
	struct pollfd ready[] = { { .fd = terminal->signals, .events = POLLIN },
				  { .fd = terminal->has_keys ? STDIN_FILENO : -1,
				    .events = POLLIN } };
	uint64_t now = op_now();
	struct timespec left = op_to_timespec(deadline - OP_MIN(now, deadline));
	struct signalfd_siginfo signal;
	char key;

	ppoll(ready, OP_LENGTH(ready), &left, NULL);
	while (op_signals_next(terminal->signals, &signal)) {
		if (signal.ssi_signo == SIGTSTP) {
			leave(terminal);
			raise(SIGSTOP);
			enter(terminal);
		} else if (signal.ssi_signo != SIGWINCH) {
			return false;
		}
	}
	return !ready[1].revents || (read(STDIN_FILENO, &key, 1) == 1 && key != 'q' && key != 'Q');
}

static struct op_error *watch(struct terminal *terminal, struct op_window *window,
			      const char *session_dir)
{
	uint64_t next_update = 0;

	do {
		if (op_now() < next_update)
			continue;
		if (!op_session_lock_holder(session_dir))
			return op_error_new(
				"the recorder has stopped; 'opreport' shows what it left");
		next_update = op_now() + OP_SECOND;
		struct op_error *error = op_window_update(window);
		// Saving or resetting the session takes it away for a moment.
		if (error && error->code != ENOENT)
			return error;
		op_error_free(error);
	} while (draw(window) && await(terminal, next_update));
	return NULL;
}

static struct op_error *capture_signals(int *fd)
{
	static const int numbers[] = { SIGINT, SIGQUIT, SIGTERM, SIGHUP, SIGTSTP, SIGWINCH };
	sigset_t set;

	sigemptyset(&set);
	for (size_t i = 0; i < OP_LENGTH(numbers); i++)
		sigaddset(&set, numbers[i]);
	sigprocmask(SIG_BLOCK, &set, NULL);
	*fd = signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK);
	return *fd < 0 ? op_error_sys(errno, "cannot receive signals") : NULL;
}

struct op_error *op_live_run(const char *const *words)
{
	op_auto(op_report_input) struct op_report_input input = { 0 };
	op_auto(op_window) struct op_window window = { .spec = &input.spec,
						       .length = DEFAULT_LENGTH };
	op_auto_close int signals = -1;

	OP_TRY(op_report_input_live(&input, words, &window.demangling));
	window.idle = input.idle;
	const char *from = input.spec.from.count ? input.spec.from.items[0] : NULL;
	if (input.spec.to.count || (from && *from != '-') || input.spec.sessions.count ||
	    input.spec.archive.count)
		return op_error_new("--live shows the current session up to now; --last sets how "
				    "far back it looks");
	if (from)
		OP_TRY(op_parse_duration(from + 1, 0, &window.length));
	if (!isatty(STDOUT_FILENO) || op_equal(getenv("TERM") ?: "", "dumb"))
		return op_error_new("--live needs a terminal; for a file or a pipe, use "
				    "'opreport -l --last=5s'");
	if (!op_session_lock_holder(input.session_dir))
		return op_error_new("nothing is recording into %s; start 'opcontrol --start' or "
				    "operf, or give another --session-dir",
				    input.session_dir);
	op_auto_free char *session = op_session_path(input.session_dir, OP_CURRENT_SESSION);
	window.session = session;
	OP_TRY(capture_signals(&signals));
	struct terminal terminal = { .signals = signals };
	op_meter_stop();
	enter(&terminal);
	struct op_error *error = watch(&terminal, &window, input.session_dir);
	leave(&terminal);
	return error;
}
