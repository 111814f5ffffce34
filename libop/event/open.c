#include "libop/event/open.h"

#include <linux/capability.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "libop/event/machine.h"

// The highest values of perf_event_paranoid that allow each thing.
enum { PARANOIA_SYSTEM = 0, PARANOIA_KERNEL = 1, PARANOIA_USER = 2 };
// CAP_PERFMON, which headers before Linux 5.8 lack.
enum { CAPABILITY_PERFMON = 38 };

static int open_event(const struct perf_event_attr *attr, pid_t pid, int cpu, unsigned long flags)
{
	// The kernel may write to it.
	struct perf_event_attr copy = *attr;

	copy.size = sizeof(copy);
	return (int)syscall(SYS_perf_event_open, &copy, pid, cpu, -1, flags | PERF_FLAG_FD_CLOEXEC);
}

long op_event_paranoia(void)
{
	return op_kernel_setting("perf_event_paranoid", PARANOIA_USER);
}

bool op_has_capability(int capability)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct data[_LINUX_CAPABILITY_U32S_3] = { 0 };

	return !syscall(SYS_capget, &header, data) &&
	       data[CAP_TO_INDEX(capability)].effective & 1U << capability % 32;
}

static struct op_error *explain_refusal(struct op_error *error, const struct perf_event_attr *attr,
					pid_t pid)
{
	long paranoia = op_event_paranoia();
	int needed = attr->exclude_kernel ? PARANOIA_USER : PARANOIA_KERNEL;
	bool privileged = op_has_capability(CAPABILITY_PERFMON) || op_has_capability(CAP_SYS_ADMIN);

	if (pid == -1)
		needed = PARANOIA_SYSTEM;
	// A filter answers EPERM, where the kernel's own checks answer EACCES.
	if (error->code == EPERM && prctl(PR_GET_SECCOMP) > 0)
		return op_error_remedy(error,
				       "a seccomp filter is in force, as in most containers: allow "
				       "perf_event_open (Docker: --cap-add PERFMON)");
	if (!privileged && paranoia > needed)
		return op_error_remedy(error,
				       "kernel.perf_event_paranoid is %ld, and profiling %s needs "
				       "%d or less: run 'sysctl kernel.perf_event_paranoid=%d', or "
				       "run as root or with CAP_PERFMON",
				       paranoia,
				       pid == -1 ?
					       "the whole system" :
					       (attr->exclude_kernel ? "a process" : "the kernel"),
				       needed, needed);
	if (paranoia > PARANOIA_USER && !op_has_capability(CAP_SYS_ADMIN))
		return op_error_remedy(
			error,
			"kernel.perf_event_paranoid is %ld, at which Debian's and Ubuntu's kernels ignore CAP_PERFMON: run 'sysctl kernel.perf_event_paranoid=2', or grant CAP_SYS_ADMIN",
			paranoia);
	if (!privileged && pid > 0)
		return op_error_remedy(error,
				       "process %d is another user's or is not dumpable: run as "
				       "root or with CAP_PERFMON (CAP_SYS_PTRACE before Linux 5.9)",
				       pid);
	return op_error_remedy(error,
			       "kernel.perf_event_paranoid is %ld: check for a security module "
			       "such as SELinux, or a user namespace, in which CAP_PERFMON does "
			       "not count",
			       paranoia);
}

static struct op_error *explain_file_limit(struct op_error *error)
{
	struct rlimit limit = { 0 };

	getrlimit(RLIMIT_NOFILE, &limit);
	return op_error_remedy(error,
			       "each event takes a descriptor for each thread and CPU: raise "
			       "'ulimit -n', which is %llu",
			       (unsigned long long)limit.rlim_cur);
}

struct op_error *op_event_open_error(int code, const struct perf_event_attr *attr, const char *name,
				     pid_t pid)
{
	struct op_error *error = op_error_sys(code, "cannot open %s", name);

	if (op_event_is_forbidden(code))
		return explain_refusal(error, attr, pid);
	if (op_event_is_unsupported(code) && attr->type != PERF_TYPE_SOFTWARE) {
		op_error_free(error);
		error = op_error_new("this machine has no hardware counter (PMU) that can sample "
				     "%s, as is usual in a virtual machine; use cpu-clock",
				     name);
		error->code = code;
		return error;
	}
	switch (code) {
	case EMFILE:
		return explain_file_limit(error);
	case ENOSYS:
		return op_error_remedy(error, "the kernel lacks CONFIG_PERF_EVENTS, or a sandbox "
					      "or seccomp filter hides perf_event_open");
	case EBUSY:
		return op_error_remedy(error, "another program has exclusive use of the counters");
	case EINVAL:
	case E2BIG:
		return op_error_remedy(error,
				       "it needs Linux 4.18 or later, settings that the CPU "
				       "accepts, and a rate within "
				       "kernel.perf_event_max_sample_rate, which is %ld",
				       op_kernel_setting("perf_event_max_sample_rate", 0));
	default:
		return error;
	}
}

struct op_error *op_event_open(const struct perf_event_attr *attr, const char *name, pid_t pid,
			       int cpu, int *fd)
{
	*fd = open_event(attr, pid, cpu, 0);
	return *fd < 0 ? op_event_open_error(errno, attr, name, pid) : NULL;
}

struct op_error *op_event_open_in_cgroup(const struct perf_event_attr *attr, const char *name,
					 int cgroup, int cpu, int *fd)
{
	*fd = open_event(attr, cgroup, cpu, PERF_FLAG_PID_CGROUP);
	if (*fd >= 0)
		return NULL;
	int code = errno;
	if ((code == ENOENT || code == EBADF || code == EINVAL) && !op_event_probe(attr))
		return op_error_new(
			"cannot open %s in the cgroup: it has been removed, or the kernel "
			"lacks CONFIG_CGROUP_PERF; record with -s, and report with cgroup:PATH",
			name);
	return op_event_open_error(code, attr, name, -1);
}

int op_event_probe(const struct perf_event_attr *attr)
{
	struct perf_event_attr stopped = *attr;

	stopped.disabled = 1;
	op_auto_close int fd = open_event(&stopped, 0, -1, 0);

	return fd < 0 ? errno : 0;
}

void op_raise_soft_limit(int resource)
{
	struct rlimit limit;

	if (!getrlimit(resource, &limit)) {
		limit.rlim_cur = limit.rlim_max;
		setrlimit(resource, &limit);
	}
}
