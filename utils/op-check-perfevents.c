// Says whether hardware counters work and, with -v, what else will and will not.
#include <linux/capability.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include "libop/base/units.h"
#include "libop/cli/cli.h"
#include "libop/event/machine.h"
#include "libop/event/open.h"
#include "libop/image/kernel.h"

enum {
	EXIT_BAD_ARGUMENT = 255,
	RINGS_KIB = 4096 + 256 + 8, // the most that a CPU's two rings take unless told otherwise
	DESCRIPTORS_PER_THREAD = 2, // on each CPU, with one event
	ENOUGH_THREADS = 500,
	YAMA_NO_ATTACH = 3,
};

static int verbose;

static const struct op_command command = {
	.name = "op-check-perfevents",
	.arguments = "[OPTION...]",
	.summary = "Check what this user can profile on this machine.",
	.epilogue =
		"The exit status is 0 if hardware counters work, else the kernel's error number.\nSee op-check-perfevents(1).",
	.options = (const struct poptOption[]){ { "verbose", 'v', POPT_ARG_NONE, &verbose, 0,
						  "say what works, and how to mend what does not",
						  NULL },
						POPT_TABLEEND },
	.bad_option_status = EXIT_BAD_ARGUMENT,
};

static const struct perf_event_attr cycles = { .type = PERF_TYPE_HARDWARE,
					       .config = PERF_COUNT_HW_CPU_CYCLES,
					       .exclude_kernel = 1 };

static struct op_error *try_clock(bool in_kernel, pid_t pid, int cpu)
{
	struct perf_event_attr attr = { .type = PERF_TYPE_SOFTWARE,
					.disabled = 1,
					.exclude_kernel = !in_kernel };
	op_auto_close int fd = -1;

	return op_event_open(&attr, "cpu-clock", pid, cpu, &fd);
}

static struct op_error *check_seccomp(void)
{
	op_auto(op_error) struct op_error *error = try_clock(false, 0, -1);

	// The kernel's own checks answer EACCES.
	return error && error->code != EACCES && prctl(PR_GET_SECCOMP) > 0 ? op_take(&error) : NULL;
}

static struct op_error *check_counters(void)
{
	int code = op_event_probe(&cycles);

	if (op_event_is_unsupported(code))
		return op_error_new(
			"the kernel offers none, so only software events such as cpu-clock work; in a virtual machine, turn on the virtual PMU (QEMU: -cpu host,pmu=on)");
	return code ? op_event_open_error(code, &cycles, "cycles", 0) : NULL;
}

static struct op_error *check_own_programs(void)
{
	return try_clock(false, 0, -1);
}

static struct op_error *check_kernel_time(void)
{
	return try_clock(true, 0, -1);
}

static struct op_error *check_whole_system(void)
{
	op_auto(op_vector) op_u32_vector cpus = { 0 };

	OP_TRY(op_online_cpus(&cpus));
	return try_clock(true, -1, cpus.count ? (int)cpus.items[0] : 0);
}

static struct op_error *check_kernel_names(void)
{
	op_auto(op_kernel) struct op_kernel *kernel = NULL;

	return op_kernel_open(NULL, &kernel);
}

static struct op_error *check_yama(void)
{
	long scope = op_kernel_setting("yama/ptrace_scope", 0);

	if (!scope || (scope < YAMA_NO_ATTACH && op_has_capability(CAP_SYS_PTRACE)))
		return NULL;
	return op_error_new(
		"kernel.yama.ptrace_scope is %ld, so Java stacks are incomplete for %s; %s", scope,
		scope == 1 ? "a JVM that operf did not start" : "every JVM",
		scope < YAMA_NO_ATTACH ? "run `sysctl kernel.yama.ptrace_scope=0`, or run as root" :
					 "lower it in /etc/sysctl.d, and reboot");
}

// Profilers raise the soft limit themselves.
static uint64_t hard_limit(int resource)
{
	struct rlimit limit = { 0 };

	getrlimit(resource, &limit);
	return limit.rlim_max;
}

static struct op_error *check_locked_memory(void)
{
	uint64_t cpus = sysconf(_SC_NPROCESSORS_ONLN);
	uint64_t allowance = op_kernel_setting("perf_event_mlock_kb", 0);
	uint64_t limit = hard_limit(RLIMIT_MEMLOCK) / 1024;

	if (op_has_capability(CAP_IPC_LOCK) || op_event_paranoia() < 0 ||
	    limit + allowance * cpus >= RINGS_KIB * cpus)
		return NULL;
	return op_error_new(
		"`ulimit -Hl` and kernel.perf_event_mlock_kb allow %s of the %s wanted, so rings shrink and samples may be lost at high rates; run `sysctl kernel.perf_event_mlock_kb=%d`",
		op_format_size((limit + allowance * cpus) * 1024).text,
		op_format_size(RINGS_KIB * cpus * 1024).text, RINGS_KIB);
}

static struct op_error *check_descriptors(void)
{
	unsigned long long each = DESCRIPTORS_PER_THREAD * sysconf(_SC_NPROCESSORS_ONLN);
	unsigned long long limit = hard_limit(RLIMIT_NOFILE);

	if (limit / each >= ENOUGH_THREADS)
		return NULL;
	return op_error_new(
		"`ulimit -Hn` is %llu, so operf -p can attach to fewer than %llu threads; raise nofile to %llu in /etc/security/limits.conf",
		limit, limit / each, each * ENOUGH_THREADS);
}

static const struct {
	const char *subject;
	struct op_error *(*run)(void);
} checks[] = {
	{ "System call allowed by seccomp", check_seccomp },
	{ "Hardware counters", check_counters },
	{ "Profiling your own programs", check_own_programs },
	{ "Profiling their time in the kernel", check_kernel_time },
	{ "Profiling the whole system", check_whole_system },
	{ "Names of kernel functions", check_kernel_names },
	{ "Reading a JVM's memory (Yama)", check_yama },
	{ "Locked memory for full-size rings", check_locked_memory },
	{ "Descriptors for many threads", check_descriptors },
};

int main(int argc, const char **argv)
{
	const char **arguments = op_cli_parse(&command, argc, argv);

	if (*arguments) {
		op_cli_say("unexpected argument '%s'; see '%s --help'", *arguments, command.name);
		return EXIT_BAD_ARGUMENT;
	}
	for (size_t i = 0; verbose && i < OP_LENGTH(checks); i++) {
		op_auto(op_error) struct op_error *error = checks[i].run();

		printf("%s: %s\n", checks[i].subject, error ? "no" : "yes");
		if (error)
			printf("\t%s\n", error->message);
	}
	return op_event_probe(&cycles);
}
