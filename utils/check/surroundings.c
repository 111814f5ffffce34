#include <linux/capability.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "libop/base/file.h"
#include "libop/base/install.h"
#include "libop/event/machine.h"
#include "libop/event/open.h"
#include "libop/image/kernel.h"
#include "libop/proc/exits.h"
#include "libop/proc/task.h"
#include "libop/session/layout.h"
#include "utils/check/trials.h"

// The values of kernel.yama.ptrace_scope.
enum { YAMA_OFF, YAMA_DESCENDANTS, YAMA_ADMINISTRATOR, YAMA_NOBODY };

struct op_error *check_kernel_names(void)
{
	op_auto(op_kernel) struct op_kernel *kernel = NULL;

	return op_kernel_open(NULL, &kernel);
}

// 0 or an errno value. A forked copy has the word at the same address.
static int read_copy(pid_t pid)
{
	static long word;
	long copy;

	return op_proc_read_memory(pid, (uintptr_t)&word, &copy, sizeof(copy)) ? 0 : errno;
}

// `allowed` is the highest scope at which Yama lets an ordinary user read.
static struct op_error *explain_denial(int code, long allowed)
{
	long scope = op_kernel_setting("yama/ptrace_scope", YAMA_OFF);

	if (!code)
		return NULL;
	struct op_error *error = op_error_sys(code, "cannot read a process's memory");
	if (scope >= YAMA_NOBODY)
		return op_error_remedy(
			error,
			"kernel.yama.ptrace_scope is %ld: lower it in /etc/sysctl.d, and reboot",
			scope);
	if (scope > allowed && !op_has_capability(CAP_SYS_PTRACE))
		return op_error_remedy(
			error,
			"kernel.yama.ptrace_scope is %ld: run 'sysctl kernel.yama.ptrace_scope=%ld', or run as root",
			scope, allowed);
	if (prctl(PR_GET_SECCOMP) > 0)
		return op_error_remedy(
			error,
			"a seccomp filter is in force: allow process_vm_readv (Docker: --cap-add SYS_PTRACE)");
	return op_error_remedy(
		error,
		"check for a security module such as SELinux, or a kernel without CONFIG_CROSS_MEMORY_ATTACH");
}

static struct op_error *start_child(pid_t *child)
{
	signal(SIGCHLD, SIG_DFL); // ignoring it would discard the child's status
	*child = fork();
	return *child < 0 ? op_error_sys(errno, "cannot start a process (see ulimit -u)") : NULL;
}

struct op_error *check_reading_child(void)
{
	pid_t child;

	OP_TRY(start_child(&child));
	if (!child) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		_exit(pause());
	}
	int code = read_copy(child);
	kill(child, SIGKILL);
	waitpid(child, NULL, 0);
	return explain_denial(code, YAMA_DESCENDANTS);
}

// To Yama, a parent is as much a stranger as any process that one did not start.
struct op_error *check_reading_stranger(void)
{
	int status = 0;
	pid_t child;

	OP_TRY(start_child(&child));
	if (!child)
		_exit(read_copy(getppid()));
	waitpid(child, &status, 0);
	return explain_denial(WIFEXITED(status) ? WEXITSTATUS(status) : EPERM, YAMA_OFF);
}

struct op_error *check_other_users(void)
{
	if (op_has_capability(CAP_SYS_PTRACE))
		return NULL;
	return op_error_new(
		"reading their mappings takes CAP_SYS_PTRACE; run as root (Docker: --cap-add SYS_PTRACE)");
}

struct op_error *check_exit_statistics(void)
{
	op_auto_close int fd = op_exits_open();

	if (fd >= 0)
		return NULL;
	return op_error_new(
		"the kernel's task statistics take CAP_NET_ADMIN and CONFIG_TASKSTATS; run as root, outside any container");
}

// Loading it would start it. Mapping it fails wherever the loader's mapping would.
static struct op_error *try_library(const char *name)
{
	op_auto_free char *path = NULL;
	op_auto_close int fd = -1;

	OP_TRY(op_find_library(name, &path));
	OP_TRY(op_open_regular(AT_FDCWD, path, 0, &fd, NULL));
	void *code = mmap(NULL, 1, PROT_READ | PROT_EXEC, MAP_PRIVATE, fd, 0);
	if (code == MAP_FAILED)
		return op_error_remedy(op_error_sys(errno, "cannot load %s", path),
				       "install opscope on a file system without noexec");
	munmap(code, 1);
	return NULL;
}

struct op_error *check_installation(void)
{
	static const char *const libraries[] = { "libjprof.so", "libopmon.so", "liboptrace.so",
						 "opscope-node.cjs" };
	op_auto_free char *converter = NULL;

	for (size_t i = 0; i < OP_LENGTH(libraries); i++)
		OP_TRY(try_library(libraries[i]));
	return op_find_program("opjitconv", &converter);
}

struct op_error *check_session_dir(void)
{
	op_auto_free char *path = op_session_dir(NULL, OP_LOCAL_SESSION_DIR);

	// operf makes what is missing.
	while (access(path, F_OK) && errno == ENOENT && op_basename(path) > path + 1)
		path[op_basename(path) - path - 1] = 0;
	const char *nearest = access(path, F_OK) && errno == ENOENT ? "/" : path;
	if (!access(nearest, W_OK | X_OK))
		return NULL;
	return op_error_remedy(op_error_sys(errno, "cannot write in %s", nearest),
			       "change directory, or give operf another --session-dir");
}
