#include "libop/event/catalog.h"

#include "libop/base/text.h"
#include "libop/event/open.h"
#include "libop/event/pfm.h"

#define SOFTWARE(event) .type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_##event
#define HARDWARE(event) .type = PERF_TYPE_HARDWARE, .config = PERF_COUNT_HW_##event
#define CACHE(cache, operation, result)                                                 \
	.type = PERF_TYPE_HW_CACHE, .config = PERF_COUNT_HW_CACHE_##cache |             \
					      PERF_COUNT_HW_CACHE_OP_##operation << 8 | \
					      PERF_COUNT_HW_CACHE_RESULT_##result << 16

// clang-format off
static const struct op_generic_event generic_events[] = {
	{ "cpu-clock", SOFTWARE(CPU_CLOCK), "CPU time, by a timer" },
	{ "task-clock", SOFTWARE(TASK_CLOCK), "CPU time, by each thread's own clock" },
	{ "page-faults", SOFTWARE(PAGE_FAULTS), "Page faults", { "faults" } },
	{ "minor-faults", SOFTWARE(PAGE_FAULTS_MIN), "Page faults served from memory" },
	{ "major-faults", SOFTWARE(PAGE_FAULTS_MAJ), "Page faults that waited for storage" },
	{ "context-switches", SOFTWARE(CONTEXT_SWITCHES), "Context switches", { "cs" } },
	{ "cpu-migrations", SOFTWARE(CPU_MIGRATIONS), "Moves to another CPU", { "migrations" } },
	{ "alignment-faults", SOFTWARE(ALIGNMENT_FAULTS), "Unaligned accesses fixed by the kernel" },
	{ "emulation-faults", SOFTWARE(EMULATION_FAULTS), "Instructions emulated by the kernel" },
	{ "cycles", HARDWARE(CPU_CYCLES), "Clock cycles when not halted",
	  { "cpu-cycles", "CPU_CLK_UNHALTED", "CPU_CYCLES", "CYCLES" } },
	{ "instructions", HARDWARE(INSTRUCTIONS), "Instructions retired",
	  { "INST_RETIRED", "RETIRED_INSTRUCTIONS" } },
	{ "cache-references", HARDWARE(CACHE_REFERENCES), "Last-level cache accesses",
	  { "LLC_REFS" }, 0x4f },
	{ "cache-misses", HARDWARE(CACHE_MISSES), "Last-level cache misses",
	  { "LLC_MISSES" }, 0x41 },
	{ "branches", HARDWARE(BRANCH_INSTRUCTIONS), "Branches retired",
	  { "branch-instructions", "BR_INST_RETIRED", "RETIRED_BRANCH_INSTRUCTIONS" } },
	{ "branch-misses", HARDWARE(BRANCH_MISSES), "Mispredicted branches",
	  { "BR_MISS_PRED_RETIRED", "RETIRED_MISPREDICTED_BRANCH_INSTRUCTIONS" } },
	{ "bus-cycles", HARDWARE(BUS_CYCLES), "Bus cycles" },
	{ "ref-cycles", HARDWARE(REF_CPU_CYCLES), "Cycles at the CPU's reference speed",
	  { "UNHALTED_REFERENCE_CYCLES" }, 0x01 },
	{ "stalled-cycles-frontend", HARDWARE(STALLED_CYCLES_FRONTEND), "Cycles stalled in issue" },
	{ "stalled-cycles-backend", HARDWARE(STALLED_CYCLES_BACKEND), "Cycles stalled in retirement" },
	{ "L1-dcache-loads", CACHE(L1D, READ, ACCESS), "Level 1 data cache reads" },
	{ "L1-dcache-load-misses", CACHE(L1D, READ, MISS), "Level 1 data cache read misses" },
	{ "L1-dcache-stores", CACHE(L1D, WRITE, ACCESS), "Level 1 data cache writes" },
	{ "L1-icache-load-misses", CACHE(L1I, READ, MISS), "Level 1 instruction cache misses" },
	{ "LLC-loads", CACHE(LL, READ, ACCESS), "Last-level cache reads" },
	{ "LLC-load-misses", CACHE(LL, READ, MISS), "Last-level cache read misses" },
	{ "LLC-stores", CACHE(LL, WRITE, ACCESS), "Last-level cache writes" },
	{ "LLC-store-misses", CACHE(LL, WRITE, MISS), "Last-level cache write misses" },
	{ "dTLB-loads", CACHE(DTLB, READ, ACCESS), "Data TLB look-ups for reads" },
	{ "dTLB-load-misses", CACHE(DTLB, READ, MISS), "Data TLB misses on reads" },
	{ "dTLB-store-misses", CACHE(DTLB, WRITE, MISS), "Data TLB misses on writes" },
	{ "iTLB-load-misses", CACHE(ITLB, READ, MISS), "Instruction TLB misses" },
};
// clang-format on

static const struct op_generic_event *const generic_end =
	generic_events + OP_LENGTH(generic_events);

// OProfile spells its names in lower case on some CPUs.
static bool is_alias(const char *alias, const char *name)
{
	return alias && (strchr(alias, '_') ? !strcasecmp(alias, name) : op_equal(alias, name));
}

const struct op_generic_event *op_generic_event_find(const char *name)
{
	for (const struct op_generic_event *event = generic_events; event < generic_end; event++) {
		if (op_equal(event->name, name))
			return event;
		for (size_t i = 0; i < OP_LENGTH(event->aliases); i++)
			if (is_alias(event->aliases[i], name))
				return event;
	}
	return NULL;
}

int op_generic_event_probe(const struct op_generic_event *event)
{
	return op_event_probe(&(struct perf_event_attr){ .type = event->type,
							 .config = event->config,
							 .sample_period = 1000000,
							 .exclude_kernel = 1 });
}

void op_each_event(op_event_visitor *visit, void *context)
{
	bool has_counters = false;

	for (const struct op_generic_event *event = generic_events; event < generic_end; event++) {
		struct perf_event_attr attr = { .type = event->type, .config = event->config };
		bool hardware = event->type != PERF_TYPE_SOFTWARE;

		if (hardware && op_generic_event_probe(event))
			continue;
		has_counters |= hardware;
		visit(&(struct op_event_name){ event->name, event->description,
					       hardware ? "hardware" : "software", event->config,
					       op_event_least_count(&attr), NULL, 0 },
		      context);
	}
	if (has_counters)
		op_pfm_each_event(visit, context);
}

enum { MATCH_LIMIT = 5, SHORTEST_PART = 3 };

struct matches {
	const char *wanted;
	size_t distance; // of every name in `names`, and the most that is still near
	op_strings names;
};

static void consider(const struct op_event_name *event, void *context)
{
	struct matches *matches = context;
	size_t distance = op_edit_distance(matches->wanted, event->name);

	// A part of a name is as near as a slip of two letters.
	if (strlen(matches->wanted) >= SHORTEST_PART && strcasestr(event->name, matches->wanted))
		distance = OP_MIN(distance, 2);
	if (distance < matches->distance) {
		op_strings_cleanup(&matches->names);
		matches->distance = distance;
	}
	if (distance > matches->distance || matches->names.count == MATCH_LIMIT)
		return;
	op_vector_each(name, &matches->names)
		if (op_equal(*name, event->name))
			return;
	op_vector_push(&matches->names, op_strdup(event->name));
}

struct op_error *op_unknown_event_error(const char *name)
{
	struct matches matches = { .wanted = name, .distance = strlen(name) / 3 + 1 };
	op_auto(op_buffer) struct op_buffer list = { 0 };
	struct op_error *error = op_error_new("no such event");

	for (const struct op_generic_event *event = generic_events; event < generic_end; event++) {
		consider(&(struct op_event_name){ .name = event->name }, &matches);
		for (size_t i = 0; i < OP_LENGTH(event->aliases) && event->aliases[i]; i++)
			consider(&(struct op_event_name){ .name = event->aliases[i] }, &matches);
	}
	op_pfm_each_event(consider, &matches);
	op_vector_each(match, &matches.names)
		op_buffer_printf(&list, "%s%s", list.size ? ", " : "", *match);
	op_strings_cleanup(&matches.names);
	if (list.size)
		error = op_error_remedy(error, "near matches: %s", op_buffer_as_text(&list));
	return op_error_remedy(error, "'ophelp' lists this machine's events");
}
