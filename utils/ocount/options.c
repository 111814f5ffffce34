#include "utils/ocount/options.h"

#include <limits.h>

#include "libop/base/clock.h"
#include "libop/base/units.h"
#include "libop/cli/cli.h"
#include "libop/event/machine.h"

enum { INTERVAL_STEP_MS = 100 };

static struct {
	const char **events, **cpus, **processes, **threads;
	const char *output_file, *interval;
	int system_wide, by_cpu, by_thread, brief, verbose;
} given;

static const struct poptOption table[] = {
	{ "system-wide", 's', POPT_ARG_NONE, &given.system_wide, 0, "count on the whole machine",
	  NULL },
	{ "cpu-list", 'C', POPT_ARG_ARGV, &given.cpus, 0, "count on these CPUs, such as 0,2-3",
	  "CPUS" },
	{ "process-list", 'p', POPT_ARG_ARGV, &given.processes, 0, "count these running processes",
	  "PIDS" },
	{ "thread-list", 'r', POPT_ARG_ARGV, &given.threads, 0, "count these running threads",
	  "TIDS" },
	{ "events", 'e', POPT_ARG_ARGV, &given.events, 0,
	  "count these events, each NAME[:UNITMASK[:KERNEL[:USER]]]", "LIST" },
	{ "separate-cpu", 'c', POPT_ARG_NONE, &given.by_cpu, 0, "a row for each CPU, with -s or -C",
	  NULL },
	{ "separate-thread", 't', POPT_ARG_NONE, &given.by_thread, 0,
	  "a row for each thread, with -p or -r", NULL },
	{ "brief-format", 'b', POPT_ARG_NONE, &given.brief, 0, "print comma-separated values",
	  NULL },
	{ "output-file", 'f', POPT_ARG_STRING, &given.output_file, 0,
	  "write the counts here, not to standard output", "FILE" },
	{ "time-interval", 'i', POPT_ARG_STRING, &given.interval, 0,
	  "print the counts of every MS milliseconds; stop after N", "MS[:N]" },
	{ "verbose", 'V', POPT_ARG_NONE, &given.verbose, 0, "show each event's encoding", NULL },
	POPT_TABLEEND
};

static const struct op_command ocount = {
	.name = "ocount",
	.arguments = "[OPTION...] (COMMAND [ARGUMENT...] | -p PIDS | -r TIDS | -C CPUS | -s)",
	.summary = "Count events in a command, in running tasks or on CPUs.",
	.epilogue = "Example: ocount -e task-clock,page-faults make\n'ophelp' lists the events.",
	.options = table,
	.stop_at_first_argument = true,
};

static int compare_ids(const void *a, const void *b)
{
	return OP_COMPARE(*(const uint32_t *)a, *(const uint32_t *)b);
}

static struct op_error *add_ids(const char *item, bool cpus, op_u32_vector *ids)
{
	uint64_t id;

	if (cpus)
		return op_parse_cpu_list(item, ids) ?
			       NULL :
			       op_error_new("'%.40s' is neither a CPU nor a range such as 2-3",
					    item);
	OP_TRY(op_parse_number(item, 1, INT_MAX, &id));
	op_vector_push(ids, id);
	return NULL;
}

static struct op_error *parse_ids(const char **lists, bool cpus, op_u32_vector *ids)
{
	op_auto(op_strings) op_strings items = { 0 };
	size_t kept = 0;

	op_cli_split_lists(lists, &items);
	if (!items.count)
		return op_error_new("the list is empty; give numbers separated by commas");
	op_vector_each(item, &items)
		OP_TRY(add_ids(*item, cpus, ids));
	op_vector_sort(ids, compare_ids);
	op_vector_each(id, ids)
		if (!kept || *id != ids->items[kept - 1])
			ids->items[kept++] = *id;
	ids->count = kept;
	return NULL;
}

static struct op_error *choose_cpus(op_u32_vector *cpus)
{
	op_auto(op_vector) op_u32_vector online = { 0 };

	OP_TRY(parse_ids(given.cpus, true, cpus));
	OP_TRY(op_online_cpus(&online));
	op_vector_each(cpu, cpus)
		if (!online.count ||
		    !bsearch(cpu, online.items, online.count, sizeof(*cpu), compare_ids))
			return op_error_new("CPU %u is not online; lscpu lists those that are",
					    *cpu);
	return NULL;
}

static struct op_error *choose_mode(struct ocount_options *options)
{
	int modes = !!*options->command + !!given.system_wide + !!given.cpus + !!given.processes +
		    !!given.threads;

	if (modes != 1)
		return op_error_new(
			"%s; give one of a command, -p, -r, -C and -s (see 'ocount --help')",
			modes ? "more than one thing to count" : "nothing to count");
	if (*options->command)
		return NULL;
	if (given.system_wide) {
		options->mode = OCOUNT_SYSTEM;
		return op_online_cpus(&options->ids);
	}
	if (given.cpus) {
		options->mode = OCOUNT_CPUS;
		return op_error_context(choose_cpus(&options->ids), "--cpu-list");
	}
	options->mode = given.processes ? OCOUNT_PROCESSES : OCOUNT_THREADS;
	return op_error_context(parse_ids(given.processes ?: given.threads, false, &options->ids),
				"--%s-list", given.processes ? "process" : "thread");
}

static struct op_error *parse_interval(struct ocount_options *options)
{
	op_auto_free char *copy = op_strdup(given.interval);
	char *count = copy;
	uint64_t length;

	OP_TRY(op_parse_number(strsep(&count, ":"), 1, INT_MAX, &length));
	uint64_t steps = (length + INTERVAL_STEP_MS / 2) / INTERVAL_STEP_MS;

	options->interval = OP_MAX(steps, 1) * INTERVAL_STEP_MS * OP_MILLISECOND;
	return count ? op_parse_number(count, 1, INT_MAX, &options->interval_count) : NULL;
}

struct op_error *ocount_options_parse(int argc, const char **argv, struct ocount_options *options)
{
	options->command = op_cli_parse(&ocount, argc, argv);
	OP_TRY(choose_mode(options));
	if (given.by_cpu && !ocount_watches_cpus(options))
		return op_error_new("--separate-cpu needs -s or -C");
	if (given.by_thread && !ocount_watches_tasks(options))
		return op_error_new("--separate-thread needs -p or -r");
	if (given.interval)
		OP_TRY(op_error_context(parse_interval(options), "--time-interval"));
	options->events = given.events;
	options->output_file = given.output_file;
	options->separate = given.by_cpu || given.by_thread;
	options->brief = given.brief;
	options->verbose = given.verbose;
	return NULL;
}

void ocount_options_cleanup(struct ocount_options *options)
{
	op_vector_cleanup(&options->ids);
}
