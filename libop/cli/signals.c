#include "libop/cli/signals.h"

#include <errno.h>

static sigset_t original_mask;

static struct {
	int number;
	sighandler_t wanted;
	sighandler_t original;
} dispositions[] = {
	{ SIGCHLD, SIG_DFL, NULL }, // ignoring it would discard the command's exit status
	{ SIGPIPE, SIG_IGN, NULL }, // a closed stderr must not end the recording
	{ SIGXFSZ, SIG_IGN, NULL }, // nor must ulimit -f
};

static bool is_ignored(int number)
{
	struct sigaction action;

	return !sigaction(number, NULL, &action) && action.sa_handler == SIG_IGN;
}

struct op_error *op_signals_capture(int *fd)
{
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, SIGCHLD);
	// A script's background jobs start with SIGINT ignored, yet it is how they are stopped.
	sigaddset(&set, SIGINT);
	sigaddset(&set, SIGQUIT);
	sigaddset(&set, SIGTERM);
	if (!is_ignored(SIGHUP)) // as under nohup
		sigaddset(&set, SIGHUP);
	sigprocmask(SIG_BLOCK, &set, &original_mask);
	for (size_t i = 0; i < OP_LENGTH(dispositions); i++)
		dispositions[i].original = signal(dispositions[i].number, dispositions[i].wanted);
	*fd = signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK);
	return *fd < 0 ? op_error_sys(errno, "cannot receive signals") : NULL;
}

void op_signals_restore(void)
{
	for (size_t i = 0; i < OP_LENGTH(dispositions); i++)
		signal(dispositions[i].number, dispositions[i].original);
	sigprocmask(SIG_SETMASK, &original_mask, NULL);
}

bool op_signals_next(int fd, struct signalfd_siginfo *signal)
{
	return read(fd, signal, sizeof(*signal)) == sizeof(*signal);
}
