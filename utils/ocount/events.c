#include "utils/ocount/events.h"

#include "libop/cli/cli.h"
#include "libop/event/catalog.h"
#include "libop/event/open.h"

static int probe_software(bool in_kernel)
{
	return op_event_probe(&(struct perf_event_attr){ .type = PERF_TYPE_SOFTWARE,
							 .exclude_kernel = !in_kernel });
}

static const char *default_events(bool user_only)
{
	if (!op_generic_event_probe(op_generic_event_find("cycles")))
		return "cycles";
	return user_only ? "task-clock,page-faults" :
			   "task-clock,page-faults,context-switches,cpu-migrations";
}

static bool happens_in_kernel(const struct perf_event_attr *attr)
{
	return attr->type == PERF_TYPE_SOFTWARE &&
	       (attr->config == PERF_COUNT_SW_CONTEXT_SWITCHES ||
		attr->config == PERF_COUNT_SW_CPU_MIGRATIONS);
}

static struct op_error *keep_to_user_space(struct op_event_list *events)
{
	bool narrowed = false;

	op_vector_each(event, events) {
		struct perf_event_attr *attr = &event->attr;

		if (attr->exclude_kernel)
			continue;
		// Narrowed, these would read 0, which would look like a measurement.
		if (happens_in_kernel(attr) || attr->exclude_user)
			return op_event_open_error(EACCES, attr, event->info.name, 0);
		attr->exclude_kernel = 1;
		narrowed |= !op_event_is_clock(attr);
	}
	if (narrowed)
		op_cli_say(
			"events in the kernel are left out, since kernel.perf_event_paranoid is %ld; set it to 1, or run as root, to count them",
			op_event_paranoia());
	return NULL;
}

static void describe(const struct op_event *event)
{
	const struct perf_event_attr *attr = &event->attr;

	op_cli_say("%s: type %u, config 0x%llx, config1 0x%llx, kernel %d, user %d",
		   event->info.name, attr->type, attr->config, attr->config1, !attr->exclude_kernel,
		   !attr->exclude_user);
}

struct op_error *ocount_choose_events(const struct ocount_options *options,
				      struct op_event_list *events)
{
	// Whoever may not see the kernel may not watch a CPU either, and is told so on opening it.
	bool user_only = !ocount_watches_cpus(options) && probe_software(true) == EACCES &&
			 !probe_software(false);
	const char *defaults[] = { options->events ? NULL : default_events(user_only), NULL };
	struct op_event_request request = { .specs = options->events ?: defaults, .counted = true };
	op_auto(op_strings) op_strings notices = { 0 };

	while (request.specs[request.spec_count])
		request.spec_count++;
	OP_TRY(op_event_list_build(&request, &notices, events));
	op_vector_each(notice, &notices)
		op_cli_say("%s", *notice);
	op_vector_each(event, events)
		if (op_event_is_clock(&event->attr) &&
		    (event->attr.exclude_kernel || event->attr.exclude_user))
			op_cli_say("%s: a clock counts both kernel and user time",
				   event->info.name);
	if (user_only)
		OP_TRY(keep_to_user_space(events));
	if (options->verbose)
		op_vector_each(event, events)
			describe(event);
	return NULL;
}
