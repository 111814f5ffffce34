#include "libop/cli/launch.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "libop/cli/signals.h"
#include "libop/base/io.h"
#include "libop/cli/cli.h"

enum { EXIT_NOT_EXECUTABLE = 126, EXIT_NOT_FOUND = 127, EXIT_SIGNAL_BASE = 128 };

static _Noreturn void run_child(int gate, const char *const *words, const op_strings *variables)
{
	char go;

	op_vector_each(variable, variables)
		putenv(*variable);
	if (read(gate, &go, 1) != 1)
		_exit(EXIT_FAILURE);
	op_signals_restore();
	execvp(words[0], (char *const *)words);
	int code = errno;
	op_write_all(gate, &code, sizeof(code));
	_exit(EXIT_NOT_FOUND);
}

struct op_error *op_launch_fork(struct op_launch *command, const char *const *words,
				const op_strings *variables)
{
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
		return op_error_sys(errno, "cannot start %s", words[0]);
	op_auto_close int ours = ends[0];
	op_auto_close int theirs = ends[1];
	pid_t pid = fork();
	if (pid < 0)
		return op_error_sys(errno, "cannot start %s", words[0]);
	if (!pid) {
		close(ours);
		run_child(theirs, words, variables);
	}
	*command = (struct op_launch){ words[0], pid, op_take_fd(&ours) };
	return NULL;
}

struct op_error *op_launch_release(struct op_launch *command, int signals, int *status)
{
	op_auto_close int gate = op_take_fd(&command->gate);
	int code;

	// A Ctrl-C during the set-up would kill the child just before its exec, which looks like
	// success.
	for (struct signalfd_siginfo signal; op_signals_next(signals, &signal);)
		if (signal.ssi_signo != SIGCHLD) {
			*status = EXIT_SIGNAL_BASE + (int)signal.ssi_signo;
			return op_error_new("interrupted before %s started", command->name);
		}
	if (!op_write_all(gate, "", 1))
		return op_error_new("%s was killed before it could start", command->name);
	// A successful exec closes the other end.
	if (read(gate, &code, sizeof(code)) != sizeof(code))
		return NULL;
	*status = code == ENOENT || code == ENOTDIR ? EXIT_NOT_FOUND : EXIT_NOT_EXECUTABLE;
	if (code == ENOENT && !strchr(command->name, '/'))
		return op_error_new("%s: command not found; give its path, or add it to PATH",
				    command->name);
	return op_error_sys(code, "cannot run %s", command->name);
}

// A terminal signals its whole foreground group, except that a hang-up goes to the session's
// leader alone.
static bool reached_command(const struct op_launch *command, const struct signalfd_siginfo *signal)
{
	if (signal->ssi_code != SI_KERNEL || getpgid(command->pid) != getpgrp())
		return false;
	return signal->ssi_signo != SIGHUP || getsid(0) != getpid();
}

static void forward(const struct op_launch *command, const struct signalfd_siginfo *signal)
{
	// A command that signals its own group has had that signal as well.
	if (!reached_command(command, signal) && (pid_t)signal->ssi_pid != command->pid)
		kill(command->pid, (int)signal->ssi_signo);
}

static bool has_ended(const struct op_launch *command)
{
	siginfo_t info = { 0 };

	return waitid(P_PID, command->pid, &info, WEXITED | WNOHANG | WNOWAIT) || info.si_pid;
}

int op_launch_reap(struct op_launch *command)
{
	int status = 0;

	if (command->gate >= 0)
		close(op_take_fd(&command->gate));
	waitpid(command->pid, &status, 0);
	command->pid = 0;
	return status;
}

bool op_launch_handle_signals(const struct op_launch *command, int signals)
{
	bool over = false;

	for (struct signalfd_siginfo signal; op_signals_next(signals, &signal);)
		if (signal.ssi_signo == SIGCHLD)
			over |= command->pid && has_ended(command);
		else if (command->pid)
			forward(command, &signal);
		else
			over = true;
	return over;
}

int op_launch_await(struct op_launch *command, int signals, const char *work)
{
	if (!has_ended(command)) {
		op_cli_say("%s has ended; waiting for %s (pid %d) to exit", work, command->name,
			   command->pid);
		while (!op_launch_handle_signals(command, signals))
			poll(&(struct pollfd){ .fd = signals, .events = POLLIN }, 1, -1);
	}
	int status = op_launch_reap(command);
	if (WIFSIGNALED(status)) {
		fprintf(stderr, "profiled app killed by signal %d\n", WTERMSIG(status));
		return EXIT_SIGNAL_BASE + WTERMSIG(status);
	}
	if (WEXITSTATUS(status))
		fprintf(stderr, "profiled app exited with the following status: %d\n",
			WEXITSTATUS(status));
	return WEXITSTATUS(status);
}
