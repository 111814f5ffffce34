#include "pp/report/header.h"

#include <inttypes.h>
#include <stdio.h>

#include "libop/base/clock.h"
#include "libop/base/text.h"
#include "libop/base/units.h"
#include "pp/model/metrics.h"
#include "pp/report/amount.h"
#include "pp/report/quality.h"

static const struct {
	const char *label;
	const char *heading;
} axes[] = {
	[OP_AXIS_CPU] = { "cpu", "Samples on CPU" },
	[OP_AXIS_TGID] = { "tgid", "Processes with a thread group ID of" },
	[OP_AXIS_TID] = { "tid", "Processes with a thread ID of" },
};

// Frees the text.
static void add_line(op_strings *lines, char *text)
{
	op_auto(op_buffer) struct op_buffer safe = { 0 };

	op_append_printable(&safe, text);
	op_vector_push(lines, op_strdup(op_buffer_as_text(&safe)));
	free(text);
}

static char *describe_cpu(const struct op_profile *profile)
{
	const char *name = op_profile_property(profile, OP_PROPERTY_CPU_NAME);
	double speed = strtod(op_profile_property(profile, OP_PROPERTY_CPU_MHZ), NULL);

	if (!*name)
		name = "unknown";
	return speed > 0 ? op_format("CPU: %s, speed %g MHz (estimated)", name, speed) :
			   op_format("CPU: %s", name);
}

static char *describe_metric(const struct op_profile *profile, uint32_t id)
{
	const struct op_event_info *event = &profile->events.items[id].info;
	op_auto(op_buffer) struct op_buffer text = { 0 };
	uint64_t states[OP_STATES + 1] = { 0 };
	uint64_t all = 0;

	op_vector_each(sample, &profile->samples) {
		if (profile->contexts.items[sample->context].event != id)
			continue;
		op_weight_add(&all, sample->weight);
		op_weight_add(&states[op_context_state(profile, sample->context)], sample->weight);
	}
	op_buffer_printf(&text, "Measured %s (%s): %s", event->name, event->description,
			 op_format_amount(event->unit, op_profile_amount(profile, id, all)).text);
	for (int state = 0; state < OP_STATES; state++)
		if (states[state])
			op_buffer_printf(&text, ", %.1f%% %s", op_percent(states[state], all),
					 op_state_names[state]);
	return op_strdup(op_buffer_as_text(&text));
}

static char *describe_event(const struct op_profile *profile, uint32_t id)
{
	const struct op_event_info *event = &profile->events.items[id].info;

	if (op_event_metric(event))
		return describe_metric(profile, id);

	if (event->flags & OP_EVENT_TRACED)
		return op_format("Traced %" PRIu64 " calls",
				 op_traced_amount(profile, profile->events.items[id].count));
	return op_format("Counted %s events (%s) with a unit mask of 0x%02" PRIx64
			 " (%s) count %" PRIu64,
			 event->name, event->description, event->unit_mask,
			 *event->unit_mask_text ? event->unit_mask_text : "No unit mask",
			 op_profile_period(profile, id));
}

// Samples of different metrics make no sum, so those that the report leaves out do not count.
static uint64_t count_samples(const struct op_profile *profile, const struct op_columns *columns)
{
	unsigned shown = 0;
	uint64_t count = 0;

	op_vector_each(column, &columns->list)
		shown |= 1U << op_event_metric(&profile->events.items[column->event].info);
	op_vector_each(event, &profile->events)
		if (!(event->info.flags & OP_EVENT_TRACED) &&
		    shown & 1U << op_event_metric(&event->info))
			op_weight_add(&count, event->count);
	return op_traced_amount(profile, count);
}

static char *describe_times(const struct op_profile *profile, const struct op_columns *columns)
{
	const struct op_recording *recording = &profile->recording;
	uint64_t samples = count_samples(profile, columns);

	if (!samples && profile->traced.functions.count)
		return op_format("Elapsed %s", op_format_duration(recording->elapsed).text);
	return op_format("Elapsed %s, CPU time %s (%.1f%% of one CPU), %" PRIu64
			 " sample%s, %" PRIu64 " lost, %" PRIu64 " throttled",
			 op_format_duration(recording->elapsed).text,
			 op_format_duration(recording->cpu_time).text,
			 op_percent(recording->cpu_time, recording->elapsed), samples,
			 samples == 1 ? "" : "s", recording->lost_samples, recording->throttles);
}

char *op_describe_range(const struct op_recording *recording)
{
	uint64_t span = recording->end - OP_MIN(recording->start, recording->end);
	uint64_t missing = span - OP_MIN(recording->elapsed, span);
	bool gaps = missing >= OP_MILLISECOND;

	return op_format("From %s to %s%s%s", op_format_time(recording->start).text,
			 op_format_time(recording->start + span).text,
			 gaps ? ", with nothing recorded for " : "",
			 gaps ? op_format_duration(missing).text : "");
}

static char *describe_filter(const struct op_profile *profile)
{
	double kept = 0;

	op_vector_each(sample, &profile->samples)
		kept += op_sample_worth(profile, sample);
	return op_format("Filters kept %.2f%% of the samples; percentages are of those",
			 100 * kept / (kept + profile->filtered));
}

static struct op_quantity describe_value(const struct op_columns *columns, size_t column)
{
	uint32_t value = columns->list.items[column].value;
	struct op_quantity out = { "unknown" };

	if (columns->axis != OP_AXIS_CPU || value != (uint32_t)OP_NO_CPU)
		snprintf(out.text, sizeof(out.text), "%" PRIu32, value);
	return out;
}

void op_header_lines(const struct op_profile *profile, const struct op_columns *columns,
		     op_strings *lines)
{
	bool by_event = columns->axis == OP_AXIS_EVENT;

	add_line(lines, describe_cpu(profile));
	for (size_t i = 0; i < columns->list.count && (by_event || !i); i++)
		add_line(lines, describe_event(profile, columns->list.items[i].event));
	if (op_range_is_set(profile->recording.range))
		add_line(lines, op_describe_range(&profile->recording));
	if (profile->recording.measured)
		add_line(lines, describe_times(profile, columns));
	if (profile->filtered > 0)
		add_line(lines, describe_filter(profile));
	char *stacks = op_describe_stacks(profile);
	if (stacks)
		add_line(lines, stacks);
	for (size_t i = 0; i < columns->list.count && !by_event; i++)
		add_line(lines, op_format("%s %s", axes[columns->axis].heading,
					  describe_value(columns, i).text));
}

char *op_column_label(const struct op_profile *profile, const struct op_columns *columns,
		      size_t column)
{
	uint32_t event = columns->list.items[column].event;

	if (columns->axis != OP_AXIS_EVENT)
		return op_format("%s:%s", axes[columns->axis].label,
				 describe_value(columns, column).text);
	if (op_event_metric(&profile->events.items[event].info))
		return op_strdup(profile->events.items[event].info.name);
	return op_format("%s:%" PRIu64, profile->events.items[event].info.name,
			 op_profile_period(profile, event));
}
