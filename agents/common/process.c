#include "agents/common/process.h"

#include <errno.h>
#include <stdio.h>

#include "libop/base/clock.h"
#include "libop/base/io.h"
#include "libop/session/layout.h"

static const char *setting(const char *name)
{
	const char *value = secure_getenv(name);

	return value && *value ? value : NULL;
}

static void choose_session(struct op_own_process *process)
{
	const char *session = setting(OP_RECORD_SESSION_VARIABLE);
	const char *path = session ? session : setting(OP_SESSION_DIR_VARIABLE);
	char here[PATH_MAX] = "";

	process->under_operf = session;
	if (!path)
		path = OP_LOCAL_SESSION_DIR;
	if (*path != '/' && !getcwd(here, sizeof(here)))
		strcpy(here, ".");
	if (snprintf(process->session, PATH_MAX, "%s%s%s%s", here, *here ? "/" : "", path,
		     session ? "" : "/samples/" OP_CURRENT_SESSION) >= PATH_MAX)
		*process->session = '\0';
}

void op_own_process_forked(struct op_own_process *process)
{
	process->since = op_now();
	process->cpu_since = op_clock_read(CLOCK_PROCESS_CPUTIME_ID);
	// The time also tells apart the programs that one process runs in turn.
	process->id = (struct op_process_id){ .start = process->since, .tgid = getpid() };
	process->parent = getppid();
}

void op_own_process_init(struct op_own_process *process)
{
	int saved = errno;
	size_t length =
		op_read_head("/proc/self/cmdline", process->command, sizeof(process->command));

	for (size_t i = 0; i + 1 < length; i++)
		if (!process->command[i])
			process->command[i] = ' ';
	choose_session(process);
	op_own_process_forked(process);
	errno = saved;
}
