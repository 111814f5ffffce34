#include "libop/control/wall.h"

#include <limits.h>

#include "libop/base/clock.h"
#include "libop/base/text.h"
#include "libop/base/units.h"

#define DEFAULT_INTERVAL (4 * OP_MILLISECOND)

static struct op_error *add_item(const char *item, struct op_wall_choice *choice)
{
	const char *tgid = op_after_prefix(item, "tgid:");
	const char *cgroup = op_after_prefix(item, "cgroup:");
	uint64_t number;

	if (tgid) {
		OP_TRY(op_parse_number(tgid, 1, INT_MAX, &number));
		op_vector_push(&choice->tgids, number);
	} else if (cgroup && *cgroup) {
		op_vector_push(&choice->cgroups, op_strdup(cgroup));
	} else if (*item == '/') {
		op_vector_push(&choice->programs, realpath(item, NULL) ?: op_strdup(item));
	} else {
		return op_error_new("'%.80s' chooses no process; give a program's full path, "
				    "tgid:PID or cgroup:PATH",
				    item);
	}
	return NULL;
}

struct op_error *op_wall_choice_parse(const char *list, struct op_wall_choice *choice)
{
	op_auto(op_strings) op_strings items = { 0 };

	op_split_list(list, &items);
	if (!items.count)
		return add_item("", choice);
	op_vector_each(item, &items)
		OP_TRY(add_item(*item, choice));
	return NULL;
}

void op_wall_choice_cleanup(struct op_wall_choice *choice)
{
	op_strings_cleanup(&choice->programs);
	op_strings_cleanup(&choice->cgroups);
	op_vector_cleanup(&choice->tgids);
}

struct op_error *op_wall_interval_parse(const char *text, uint64_t *interval)
{
	*interval = DEFAULT_INTERVAL;
	if (text)
		OP_TRY(op_parse_duration(text, 0, interval));
	if (*interval < OP_MILLISECOND)
		return op_error_new("looking so often would slow the program; give 1ms or more");
	if (*interval > 100 * OP_MILLISECOND)
		return op_error_new("the longest interval is 100ms; give less");
	return NULL;
}

struct op_error *op_wall_check_events(const struct op_event_list *events)
{
	const struct op_event *first = events->items;

	if (op_event_is_clock(&first->attr) || (first->attr.type == PERF_TYPE_HARDWARE &&
						first->attr.config == PERF_COUNT_HW_CPU_CYCLES))
		return NULL;
	return op_error_new("--wall takes a running thread's stacks from the first event, and %s "
			    "does not measure CPU time; put 'default' before it",
			    first->info.name);
}
