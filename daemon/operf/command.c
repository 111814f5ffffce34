#include "daemon/operf/command.h"

#include <errno.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "daemon/operf/signals.h"
#include "libop/base/io.h"

enum { EXIT_NOT_EXECUTABLE = 126, EXIT_NOT_FOUND = 127 };

static _Noreturn void run_child(int gate, const char *const *words, const op_strings *variables)
{
	char go;

	op_vector_each(variable, variables)
		putenv(*variable);
	if (read(gate, &go, 1) != 1)
		_exit(EXIT_FAILURE);
	operf_signals_restore();
	execvp(words[0], (char *const *)words);
	int code = errno;
	op_write_all(gate, &code, sizeof(code));
	_exit(EXIT_NOT_FOUND);
}

struct op_error *operf_command_fork(struct operf_command *command, const char *const *words,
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
	*command = (struct operf_command){ words[0], pid, op_take_fd(&ours) };
	return NULL;
}

struct op_error *operf_command_release(struct operf_command *command, int *status)
{
	op_auto_close int gate = op_take_fd(&command->gate);
	int code;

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
static bool reached_command(const struct operf_command *command,
			    const struct signalfd_siginfo *signal)
{
	if (signal->ssi_code != SI_KERNEL || getpgid(command->pid) != getpgrp())
		return false;
	return signal->ssi_signo != SIGHUP || getsid(0) != getpid();
}

void operf_command_forward(const struct operf_command *command,
			   const struct signalfd_siginfo *signal)
{
	// A command that signals its own group has had that signal as well.
	if (!reached_command(command, signal) && (pid_t)signal->ssi_pid != command->pid)
		kill(command->pid, (int)signal->ssi_signo);
}

bool operf_command_has_ended(const struct operf_command *command)
{
	siginfo_t info = { 0 };

	return waitid(P_PID, command->pid, &info, WEXITED | WNOHANG | WNOWAIT) || info.si_pid;
}

int operf_command_reap(struct operf_command *command)
{
	int status = 0;

	if (command->gate >= 0)
		close(op_take_fd(&command->gate));
	waitpid(command->pid, &status, 0);
	command->pid = 0;
	return status;
}
