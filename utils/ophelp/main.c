#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <strings.h>

#include "libop/base/clock.h"
#include "libop/base/units.h"
#include "libop/cli/cli.h"
#include "libop/event/catalog.h"
#include "libop/event/open.h"
#include "utils/ophelp/listing.h"

enum { FREQUENCY = 999, CYCLES_PERIOD = 100000 };

// What a raw encoding holds above the event's number and unit mask, such as edge and threshold.
#define EXTRA_BITS 0xffff0000ULL

static struct {
	const char *cpu_type, *callgraph;
	int get_type, get_default, xml, check, unit_mask, extra_mask, ignore_count;
} given;

static const struct poptOption table[] = {
	{ "cpu-type", 'c', POPT_ARG_STRING, &given.cpu_type, 0,
	  "describe another CPU, such as skl or i386/skylake", "TYPE" },
	{ "get-cpu-type", 'r', POPT_ARG_NONE, &given.get_type, 0, "print the CPU's type", NULL },
	{ "get-default-event", 'd', POPT_ARG_NONE, &given.get_default, 0,
	  "print the default event, with a count", NULL },
	{ "xml", 'X', POPT_ARG_NONE, &given.xml, 0, "list the events as XML", NULL },
	{ "check-events", 'e', POPT_ARG_NONE, &given.check, 0,
	  "check the events, and print a counter number for each", NULL },
	{ "unit-mask", 'u', POPT_ARG_NONE, &given.unit_mask, 0, "print the event's unit mask",
	  NULL },
	{ "extra-mask", 'E', POPT_ARG_NONE, &given.extra_mask, 0,
	  "print the further bits of the event's encoding", NULL },
	{ "ignore-count", 'i', POPT_ARG_NONE, &given.ignore_count, 0,
	  "accept a count below the event's minimum", NULL },
	{ "callgraph", 0, POPT_ARG_STRING, &given.callgraph, 0,
	  "check the events for use with stacks, unless DEPTH is 0", "DEPTH" },
	POPT_TABLEEND
};

static const struct op_command ophelp = {
	.name = "ophelp",
	.arguments = "[OPTION...] [EVENT...]",
	.summary = "List the events that this machine can count, or look one up.",
	.epilogue = "Example: ophelp -e page-faults:100",
	.options = table,
};

static struct op_error *build(const struct ophelp_cpu *cpu, const char *const *specs,
			      struct op_event_list *events)
{
	op_auto(op_strings) op_strings notices = { 0 };
	struct op_event_request request = { .specs = specs,
					    .default_frequency = FREQUENCY,
					    .any_count = given.ignore_count,
					    .hypothetical = cpu->hypothetical };
	uint64_t depth;

	if (given.callgraph) {
		OP_TRY(op_error_context(op_parse_number(given.callgraph, 0, INT_MAX, &depth),
					"--callgraph"));
		request.stacks = depth ? OP_STACKS_ON : OP_STACKS_OFF;
	}
	while (specs[request.spec_count])
		request.spec_count++;
	OP_TRY(op_event_list_build(&request, &notices, events));
	op_vector_each(notice, &notices)
		op_cli_say("%s", *notice);
	return NULL;
}

static struct op_error *examine(const struct ophelp_cpu *cpu, const char *const *specs)
{
	op_auto(op_event_list) struct op_event_list events = { 0 };

	if (!*specs && !given.get_default)
		return op_error_new("no event is given; 'ophelp' alone lists them");
	OP_TRY(build(cpu, specs, &events));
	if (given.check) {
		for (size_t i = 0; i < events.count; i++)
			printf("%zu%c", i, i + 1 < events.count ? ' ' : '\n');
		return NULL;
	}
	if (events.count != 1)
		return op_error_new("more than one event is given; ask about one at a time");
	const struct op_event *event = events.items;

	if (given.get_default)
		printf("%s:%" PRIu64 ":0:1:1\n", event->info.name,
		       event->info.period ?: CYCLES_PERIOD);
	else if (given.unit_mask)
		printf("%" PRIu64 "\n", event->info.unit_mask);
	else
		printf("%llu\n",
		       event->attr.type < PERF_TYPE_RAW ? 0 : event->attr.config & EXTRA_BITS);
	return NULL;
}

struct search {
	const char *name;
	bool found;
	uint64_t code;
};

static void match_name(const struct op_event_name *event, void *context)
{
	struct search *search = context;

	if (!search->found && !strcasecmp(event->name, search->name))
		*search = (struct search){ search->name, true, event->code };
}

static struct op_error *print_code(const struct ophelp_cpu *cpu, const char *name)
{
	const struct op_generic_event *generic = op_generic_event_find(name);
	struct search search = { .name = name, .code = generic ? generic->config : 0 };

	ophelp_each_event(cpu, match_name, &search);
	if (!search.found && !generic)
		return op_error_context(op_unknown_event_error(name), "event '%.80s'", name);
	printf("%" PRIu64 "\n", search.code);
	return NULL;
}

static void list(const struct ophelp_cpu *cpu)
{
	struct perf_event_attr clock = { .type = PERF_TYPE_SOFTWARE, .exclude_kernel = 1 };
	int code = cpu->hypothetical ? 0 : op_event_probe(&clock);

	if (code)
		op_cli_warn(op_event_open_error(code, &clock, "any event", 0));
	if (given.xml)
		ophelp_print_xml(cpu);
	else
		ophelp_print_text(cpu);
}

static struct op_error *answer(const char *const *arguments)
{
	int about_events = given.check + given.unit_mask + given.extra_mask;
	int about_cpu = given.get_type + given.get_default + given.xml;
	struct ophelp_cpu cpu;

	if (about_events + about_cpu > 1)
		return op_error_new("give one of -r, -d, -X, -e, -u and -E at a time");
	if (*arguments && !about_events && (about_cpu || arguments[1]))
		return op_error_new("unexpected argument '%.80s'; see 'ophelp --help'",
				    arguments[!about_cpu]);
	OP_TRY(ophelp_cpu_choose(given.cpu_type, &cpu));
	if (about_events || given.get_default)
		return examine(&cpu, arguments);
	if (*arguments)
		return print_code(&cpu, *arguments);
	if (given.get_type)
		puts(cpu.description);
	else
		list(&cpu);
	return NULL;
}

int main(int argc, const char **argv)
{
	return op_cli_finish(answer(op_cli_parse(&ophelp, argc, argv)));
}
