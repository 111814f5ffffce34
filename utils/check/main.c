// op-check-perfevents: says whether hardware counters work and, with -v, what else does.
#include <stdio.h>

#include "libop/base/text.h"
#include "libop/cli/cli.h"
#include "libop/event/machine.h"
#include "utils/check/trials.h"

enum { EXIT_MISUSE = 255 }; // every smaller status is the kernel's answer

static int verbose;

static const struct op_command command = {
	.name = "op-check-perfevents",
	.arguments = "[OPTION...]",
	.summary = "Check what this user can profile on this machine.",
	.epilogue =
		"The exit status is 0 if hardware counters work, else the kernel's error number.",
	.options = (const struct poptOption[]){ { "verbose", 'v', POPT_ARG_NONE, &verbose, 0,
						  "say what works, and how to mend what does not",
						  NULL },
						POPT_TABLEEND },
	.failure_status = EXIT_MISUSE,
};

static const struct check {
	const char *subject;
	struct op_error *(*run)(void);
	const char *loss; // what a failure costs
} checks[] = {
	{ "System call allowed by seccomp", check_seccomp, "nothing that needs perf_event works" },
	{ "Profiling your own programs", check_own_programs,
	  "operf works only with --monitor or --trace" },
	{ "Profiling their time in the kernel", check_kernel_time,
	  "profiles leave out system calls and page faults" },
	{ "Profiling the whole system", check_whole_system,
	  "operf -s, ocount -s and the daemon do not start" },
	{ "Profiling a cgroup", check_cgroup, "operf --cgroup does not start" },
	{ "Hardware counters", check_counters,
	  "operf samples by a timer, and only software events can be counted" },
	{ "Sampling at the default 999 Hz", check_default_rate, "operf samples less often" },
	{ "Context-switch records", check_context_switches,
	  "operf --wall cannot see threads wait" },
	{ "Each sample's cgroup", check_cgroup_ids,
	  "a process that moves may be reported in the wrong cgroup" },
	{ "Names of kernel functions", check_kernel_names,
	  "time in the kernel is not split by function" },
	{ "Names in other users' processes", check_other_users, "their code may have no names" },
	{ "Reading a command that operf starts", check_reading_child,
	  "its Java stacks, and those of its waiting threads, are incomplete" },
	{ "Reading a process that is already running", check_reading_stranger,
	  "with -p or -s, a JVM without the agent has no names, and the stacks of Java and of waiting threads are incomplete" },
	{ "Peak memory of processes as they exit", check_exit_statistics,
	  "--memory may miss a peak after its last reading" },
	{ "Locked memory for full-size rings", check_locked_memory,
	  "rings shrink, so samples may be lost at high rates" },
	{ "Descriptors for many threads", check_descriptors,
	  "operf -p cannot attach to a large server" },
	{ "Agents and helpers installed", check_installation,
	  "generated code may have no names, and --monitor or --trace may not start" },
	{ "Recording in this directory", check_session_dir, "operf does not start here" },
};

static void print_detail(const char *label, const char *text)
{
	op_auto(op_buffer) struct op_buffer safe = { 0 };

	op_append_printable(&safe, text);
	printf("\t%s: %s\n", label, op_buffer_as_text(&safe));
}

static void print_findings(void)
{
	struct op_error *errors[OP_LENGTH(checks)];
	size_t failures = 0;

	for (size_t i = 0; i < OP_LENGTH(checks); i++) {
		size_t first = 0;

		errors[i] = checks[i].run();
		printf("%s: %s\n", checks[i].subject, errors[i] ? "no" : "yes");
		if (!errors[i])
			continue;
		failures++;
		while (!errors[first] || !op_equal(errors[first]->message, errors[i]->message))
			first++;
		print_detail("effect", checks[i].loss);
		if (first < i)
			printf("\tcause: as for \"%s\"\n", checks[first].subject);
		else
			print_detail("cause", errors[i]->message);
	}
	printf("\n%zu of %zu work for user %u. The kernel allows up to %ld samples a second.\n",
	       OP_LENGTH(checks) - failures, OP_LENGTH(checks), geteuid(),
	       op_kernel_setting("perf_event_max_sample_rate", 0));
	for (size_t i = 0; i < OP_LENGTH(checks); i++)
		op_error_free(errors[i]);
}

int main(int argc, const char **argv)
{
	const char **arguments = op_cli_parse(&command, argc, argv);
	struct op_error *error = NULL;

	if (*arguments)
		error = op_error_new("unexpected argument '%s'; see '%s --help'", *arguments,
				     command.name);
	else if (verbose)
		print_findings();
	return op_cli_finish(error) ? EXIT_MISUSE : check_probe_cycles();
}
