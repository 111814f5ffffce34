#include "daemon/operf/options.h"

#include <limits.h>

#include "daemon/messages.h"
#include "libop/base/clock.h"
#include "libop/base/file.h"
#include "libop/base/units.h"
#include "libop/cli/cli.h"
#include "libop/control/checks.h"
#include "libop/session/layout.h"

enum { DEFAULT_FREQUENCY = 999 };

static struct {
	const char **events, **verbose;
	const char *pid, *cgroup, *frequency, *session_dir, *vmlinux, *duration, *name, *ring_size;
	const char *memory, *wall_interval;
	int system_wide, append, callgraph, no_callgraph, by_thread, by_cpu, lazy, no_agent;
	int trace, monitor, attach, wall;
	const char *alloc, *lock;
	int live;
} given;

static const struct poptOption table[] = {
	{ "system-wide", 's', POPT_ARG_NONE, &given.system_wide, 0, "profile the whole machine",
	  NULL },
	{ "pid", 'p', POPT_ARG_STRING, &given.pid, 0, "profile a running process", "PID" },
	{ "cgroup", 0, POPT_ARG_STRING, &given.cgroup, 0, "profile a cgroup and those below it",
	  "PATH" },
	{ "trace", 0, POPT_ARG_NONE, &given.trace, 0,
	  "count and time every call in code built with -finstrument-functions", NULL },
	{ "monitor", 0, POPT_ARG_NONE, &given.monitor, 0,
	  "sample from inside the command, without perf_event", NULL },
	{ "events", 'e', POPT_ARG_ARGV, &given.events, 0,
	  "sample these events, each NAME[:COUNT[:UNITMASK[:KERNEL[:USER]]]]", "LIST" },
	{ "frequency", 'F', POPT_ARG_STRING, &given.frequency, 0,
	  "samples a second for events with no count (default: 999)", "HZ" },
	{ "callgraph", 'g', POPT_ARG_NONE, &given.callgraph, 0,
	  "record stacks even for events with a count", NULL },
	{ "no-callgraph", 0, POPT_ARG_NONE, &given.no_callgraph, 0, "record no stacks", NULL },
	{ "wall", 0, POPT_ARG_NONE, &given.wall, 0,
	  "also record where threads wait, as the event 'wall'", NULL },
	{ "wall-interval", 0, POPT_ARG_STRING, &given.wall_interval, 0, OP_WALL_INTERVAL_HELP,
	  "DURATION" },
	{ "memory", 0, POPT_ARG_STRING | POPT_ARGFLAG_OPTIONAL, &given.memory, 0, OP_MEMORY_HELP,
	  "MS" },
	{ "alloc", 0, POPT_ARG_STRING | POPT_ARGFLAG_OPTIONAL, &given.alloc, 0,
	  "also sample Java allocations, once in SIZE (default: 512K)", "SIZE" },
	{ "alloc-live", 0, POPT_ARG_NONE, &given.live, 0,
	  "like --alloc, but keep only objects still reachable at the end", NULL },
	{ "lock", 0, POPT_ARG_STRING | POPT_ARGFLAG_OPTIONAL, &given.lock, 0,
	  "also record waits for Java locks, sampling shorter ones (default: 1ms)", "DURATION" },
	{ "duration", 0, POPT_ARG_STRING, &given.duration, 0,
	  "stop recording after this long, such as 30s", "DURATION" },
	{ "session-dir", 'd', POPT_ARG_STRING, &given.session_dir, 0,
	  "record here (default: $" OP_SESSION_DIR_VARIABLE ", else ./" OP_LOCAL_SESSION_DIR ")",
	  "DIR" },
	{ "name", 0, POPT_ARG_STRING, &given.name, 0, "record into this session, not 'current'",
	  "SESSION" },
	{ "append", 'a', POPT_ARG_NONE, &given.append, 0, "add to the session", NULL },
	{ "separate-thread", 't', POPT_ARG_NONE, &given.by_thread, 0,
	  "make reports split by thread", NULL },
	{ "separate-cpu", 'c', POPT_ARG_NONE, &given.by_cpu, 0, "make reports split by CPU", NULL },
	{ "vmlinux", 'k', POPT_ARG_STRING, &given.vmlinux, 0, "name kernel code from this file",
	  "FILE" },
	{ "no-jit-agent", 0, POPT_ARG_NONE, &given.no_agent, 0,
	  "do not switch on naming in Java, Node, Python and .NET", NULL },
	{ "attach-agent", 0, POPT_ARG_NONE, &given.attach, 0,
	  "load the agent into the running JVM that -p names", NULL },
	{ "ring-size", 0, POPT_ARG_STRING, &given.ring_size, 0,
	  "size of each CPU's sample buffer, such as 4M", "SIZE" },
	{ "verbose", 'V', POPT_ARG_ARGV, &given.verbose, 0,
	  "trace any of: debug, record, convert, misc, sfile, arcs, all", "LIST" },
	{ "lazy-conversion", 'l', POPT_ARG_NONE, &given.lazy, 0, "obsolete; ignored", NULL },
	POPT_TABLEEND
};

static const struct op_command operf = {
	.name = "operf",
	.arguments = "[OPTION...] (COMMAND [ARGUMENT...] | -p PID | --cgroup=PATH | -s)",
	.summary = "Record a profile of a command, a process or the whole machine.",
	.epilogue = "Example: operf java -jar app.jar && opreport -l\n"
		    "'ophelp' lists the events.",
	.options = table,
	.implied = OP_MEMORY_IMPLIED " " OPERF_JAVA_EVENTS_IMPLIED,
	.stop_at_first_argument = true,
};

static struct op_error *choose_target(const char **words, struct operf_options *options)
{
	int targets = !!*words + !!given.pid + !!given.cgroup + !!given.system_wide;
	uint64_t pid = 0;

	if (targets != 1)
		return op_error_new(
			"%s; give one of a command, -p PID, --cgroup and -s (see 'operf --help')",
			targets ? "more than one thing to profile" : "nothing to profile");
	if (given.pid)
		OP_TRY(op_error_context(op_parse_number(given.pid, 1, INT_MAX, &pid), "--pid"));
	if (given.cgroup && !*given.cgroup)
		return op_error_new("--cgroup: the path is empty; give one as in /proc/PID/cgroup");
	options->cgroup = given.cgroup;
	options->scope = *words ? OP_SCOPE_COMMAND : pid ? OP_SCOPE_PROCESS : OP_SCOPE_SYSTEM;
	options->pid = (pid_t)pid;
	options->command = words;
	return NULL;
}

static struct op_error *choose_events(struct op_event_request *request)
{
	if (given.callgraph && given.no_callgraph)
		return op_error_new("--callgraph contradicts --no-callgraph; give one of them");
	if (given.callgraph || given.no_callgraph)
		request->stacks = given.callgraph ? OP_STACKS_ON : OP_STACKS_OFF;
	request->default_frequency = DEFAULT_FREQUENCY;
	request->specs = given.events;
	while (given.events && given.events[request->spec_count])
		request->spec_count++;
	if (!given.frequency)
		return NULL;
	return op_error_context(op_parse_number(given.frequency, 1, INT_MAX, &request->frequency),
				"--frequency");
}

static struct op_error *choose_destination(struct operf_destination *destination)
{
	if (given.session_dir && !*given.session_dir)
		return op_error_new("--session-dir: the name is empty; give a directory");
	destination->session_dir = op_session_dir(given.session_dir, OP_LOCAL_SESSION_DIR);
	destination->session = given.name ? given.name : OP_CURRENT_SESSION;
	destination->named = given.name;
	destination->append = given.append;
	return op_session_check_name(destination->session);
}

static struct op_error *choose_limits(struct operf_options *options)
{
	if (given.duration)
		OP_TRY(op_error_context(
			op_parse_duration(given.duration, OP_SECOND, &options->duration),
			"--duration"));
	if (given.duration && !options->duration)
		return op_error_new("--duration: nothing can be recorded in no time; give more");
	if (given.memory)
		OP_TRY(op_error_context(
			op_parse_memory_period(given.memory, &options->memory_period), "--memory"));
	if (!given.ring_size)
		return NULL;
	return op_error_context(op_parse_size(given.ring_size, &options->ring_size), "--ring-size");
}

static struct op_error *choose_wall(struct operf_options *options)
{
	if (!given.wall)
		return given.wall_interval ? op_error_new("--wall-interval needs --wall") : NULL;
	if (given.system_wide)
		return op_error_new(
			"--wall would follow every idle thread of the machine; give a command, -p PID or --cgroup instead of -s");
	if (given.cgroup)
		op_vector_push(&options->wall_choice.cgroups, op_strdup(given.cgroup));
	return op_error_context(
		op_wall_interval_parse(given.wall_interval, &options->wall_interval),
		"--wall-interval");
}

static bool is_given(const struct poptOption *option)
{
	if ((option->argInfo & POPT_ARG_MASK) == POPT_ARG_NONE)
		return *(const int *)option->arg;
	return *(const void *const *)option->arg;
}

static bool needs_perf_event(const struct poptOption *option)
{
	const void *const others[] = { &given.trace, &given.monitor, &given.session_dir,
				       &given.name,  &given.append,  &given.verbose,
				       &given.lazy,  &given.no_agent };

	for (size_t i = 0; i < OP_LENGTH(others); i++)
		if (option->arg == others[i])
			return false;
	return true;
}

static struct op_error *choose_method(const char **words, enum operf_method *method)
{
	const char *name = given.trace ? "--trace" : "--monitor";

	if (!given.trace && !given.monitor)
		return NULL;
	if (given.trace && given.monitor)
		return op_error_new("--trace contradicts --monitor; give one of them");
	for (const struct poptOption *option = table; option->longName; option++)
		if (needs_perf_event(option) && is_given(option))
			return op_error_new(
				"--%s is for recording with perf_event, which %s does not "
				"use; leave out one of them",
				option->longName, name);
	*method = given.trace ? OPERF_TRACE : OPERF_MONITOR;
	return *words ? NULL : op_error_new("%s has nothing to run; give a command", name);
}

struct op_error *operf_options_parse(int argc, const char **argv, struct operf_options *options)
{
	const char **words = op_cli_parse(&operf, argc, argv);

	OP_TRY(choose_method(words, &options->method));
	OP_TRY(choose_target(words, options));
	OP_TRY(choose_events(&options->events));
	OP_TRY(choose_destination(&options->destination));
	OP_TRY(choose_limits(options));
	OP_TRY(choose_wall(options));
	OP_TRY(operf_java_events_parse(given.alloc, given.live, given.lock, &options->sampling));
	if (given.live && given.duration && *words)
		return op_error_new("--alloc-live reports when the command's JVM exits, which "
				    "--duration would miss; leave it out, or use -p with "
				    "--attach-agent");
	op_cli_split_lists(given.verbose, &options->topics);
	OP_TRY(op_error_context(op_check_choices(&options->topics,
						 "debug, record, convert, misc, sfile, arcs, all"),
				"--verbose"));
	if (given.vmlinux) {
		OP_TRY(op_error_context(op_check_vmlinux(given.vmlinux), "--vmlinux"));
		options->vmlinux = op_absolute_path(given.vmlinux);
	}
	if (given.lazy)
		op_cli_obsolete("--lazy-conversion", "samples are always written as they arrive");
	options->separate = op_separation(given.by_thread, given.by_cpu);
	if (given.attach && !given.pid)
		return op_error_new("--attach-agent needs a running JVM; give -p PID");
	options->attach_agent = given.attach;
	options->inject_agent = !given.no_agent;
	return NULL;
}

void operf_options_cleanup(struct operf_options *options)
{
	free(options->destination.session_dir);
	free(options->vmlinux);
	op_wall_choice_cleanup(&options->wall_choice);
	op_strings_cleanup(&options->topics);
}
