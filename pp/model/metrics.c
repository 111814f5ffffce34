#include "pp/model/metrics.h"

#include "libop/base/text.h"

const char *const op_state_names[OP_STATES] = { "running", "runnable", "sleeping", "io" };

enum op_metric op_event_metric(const struct op_event_info *event)
{
	if (event->flags & (OP_EVENT_SAMPLED | OP_EVENT_TRACED))
		return OP_METRIC_NONE;
	if (event->unit == OP_UNIT_BYTES)
		return op_equal(event->name, "alloc") ? OP_METRIC_ALLOC : OP_METRIC_NONE;
	if (event->unit != OP_UNIT_NANOSECONDS)
		return OP_METRIC_NONE;
	if (op_equal(event->name, "wall"))
		return OP_METRIC_WALL;
	return op_equal(event->name, "lock") ? OP_METRIC_LOCK : OP_METRIC_NONE;
}

bool op_profile_has_metric(const struct op_profile *profile, enum op_metric metric)
{
	op_vector_each(event, &profile->events)
		if (op_event_metric(&event->info) == metric)
			return true;
	return false;
}

enum op_state op_state_named(const char *name)
{
	enum op_state state = OP_RUNNING;

	while (state < OP_STATES && !op_equal(name, op_state_names[state]))
		state++;
	return state;
}

const char *op_context_label(const struct op_profile *profile,
			     const struct op_profile_context *context, const char *key)
{
	for (uint32_t id = context->labels; id; id = profile->labels.items[id].next)
		if (op_equal(profile->labels.items[id].label.key, key))
			return profile->labels.items[id].label.value;
	return "";
}

struct op_error *op_label_is_missing(const char *key)
{
	return op_error_new("none of the selected samples has a %s; only those of %s", key,
			    op_equal(key, OP_LABEL_STATE) ?
				    "event:wall do, which 'operf --wall' records" :
				    "event:alloc and event:lock do, which 'operf --alloc' and "
				    "'operf --lock' record");
}

double op_sample_worth(const struct op_profile *profile, const struct op_profile_sample *sample)
{
	const struct op_profile_event *event =
		&profile->events.items[profile->contexts.items[sample->context].event];

	if (!event->weight || !op_event_metric(&event->info))
		return (double)sample->count;
	return (double)sample->weight * (double)event->count / (double)event->weight;
}
