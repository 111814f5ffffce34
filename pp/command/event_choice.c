#include "pp/command/event_choice.h"

#include "libop/base/buffer.h"
#include "libop/base/clock.h"
#include "libop/base/text.h"
#include "pp/model/metrics.h"
#include "pp/model/selection.h"

// Starting and ending a command take a few milliseconds off the CPU.
#define SHORTEST_WAIT (500 * OP_MILLISECOND)

char *op_choose_events(struct op_profile *profile, const struct op_spec *spec)
{
	if (spec->events.count)
		return NULL;
	const struct op_event_info *shown = &profile->events.items[op_default_event(profile)].info;
	enum op_metric wanted = op_event_metric(shown);
	op_auto_free bool *left_out = op_alloc(profile->events.count, sizeof(*left_out));
	op_auto(op_buffer) struct op_buffer others = { 0 };
	size_t kept = 0;

	op_vector_each(sample, &profile->samples) {
		if (op_context_metric(profile, sample->context) == wanted)
			profile->samples.items[kept++] = *sample;
		else
			left_out[profile->contexts.items[sample->context].event] = true;
	}
	profile->samples.count = kept;
	op_each_id(id, &profile->events) {
		if (left_out[id])
			op_buffer_printf(&others, "%sevent:%s", others.size ? " or " : "",
					 profile->events.items[id].info.name);
	}
	return others.size ? op_format("this is %s; for the rest of the recording, add %s",
				       shown->name, op_buffer_as_text(&others)) :
			     NULL;
}

bool op_wall_time_would_help(const struct op_profile *profile)
{
	const struct op_recording *recording = &profile->recording;
	const char *scope = op_profile_property(profile, OP_PROPERTY_SCOPE);

	return (op_equal(scope, "command") || op_equal(scope, "process")) && recording->measured &&
	       !profile->traced.functions.count && recording->elapsed >= SHORTEST_WAIT &&
	       recording->cpu_time < recording->elapsed / 2 &&
	       !op_profile_has_metric(profile, OP_METRIC_WALL);
}
