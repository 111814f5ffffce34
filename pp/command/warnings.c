#include "pp/command/warnings.h"

#include <inttypes.h>

#include "libop/base/text.h"
#include "libop/base/units.h"
#include "libop/cli/cli.h"
#include "libop/session/layout.h"
#include "pp/command/event_choice.h"
#include "pp/command/range_options.h"
#include "pp/report/runtime_advice.h"

enum { WARNINGS_SHOWN = 20 };

void op_describe_loss(const struct op_profile *profile, op_strings *sentences)
{
	const struct op_recording *recording = &profile->recording;
	uint64_t taken = op_profile_sample_count(profile);

	op_weight_add(&taken, recording->lost_samples);
	if (recording->lost_samples)
		op_vector_push(sentences, op_format("%" PRIu64 " of %" PRIu64
						    " samples (%.3g%%) were lost while "
						    "recording; sample less often to lose fewer",
						    recording->lost_samples, taken,
						    op_percent(recording->lost_samples, taken)));
	if (recording->lost_records)
		op_vector_push(sentences,
			       op_format("%" PRIu64
					 " records of mappings and processes were lost while "
					 "recording, so some code may lack its name",
					 recording->lost_records));
	if (recording->throttles)
		op_vector_push(sentences, op_format("the kernel throttled sampling %" PRIu64
						    " time%s, so busy code "
						    "is undercounted; sample less often, or raise "
						    "kernel.perf_event_max_sample_rate",
						    recording->throttles,
						    recording->throttles == 1 ? "" : "s"));
}

static void warn_of_loss(const struct op_profile *profile)
{
	op_auto(op_strings) op_strings sentences = { 0 };

	op_describe_loss(profile, &sentences);
	op_vector_each(sentence, &sentences)
		op_cli_say("warning: %s", *sentence);
}

// Those about the whole recording are counted apart, so that one process's cannot hide them.
static void warn_of_notices(const struct op_recording *recording)
{
	size_t seen[2] = { 0, 0 };
	size_t hidden = 0;

	op_vector_each(notice, &recording->notices) {
		if (seen[op_equal(notice->topic, "rate") || op_equal(notice->topic, "limit") ||
			 op_equal(notice->topic, "gap")]++ < WARNINGS_SHOWN)
			op_cli_say("warning: %s", notice->text);
		else
			hidden++;
	}
	if (hidden)
		op_cli_say("warning: and %zu more notices", hidden);
}

void op_warn_of_recording(const struct op_profile *profile)
{
	size_t count = profile->warnings.count;

	for (size_t i = 0; i < OP_MIN(count, WARNINGS_SHOWN); i++)
		op_cli_say("warning: %s", profile->warnings.items[i]);
	if (count > WARNINGS_SHOWN)
		op_cli_say("warning: and %zu more like these", count - WARNINGS_SHOWN);
	warn_of_notices(&profile->recording);
	warn_of_loss(profile);
	op_each_id(id, &profile->events)
		if (profile->samples.count && !profile->events.items[id].count)
			op_cli_say("warning: there are no samples of %s",
				   profile->events.items[id].info.name);
}

struct op_error *op_no_samples(const struct op_profile *profile, const char *session_dir)
{
	const struct op_recording *recording = &profile->recording;
	const char *command = op_profile_property(profile, OP_PROPERTY_COMMAND);
	op_auto(op_buffer) struct op_buffer facts = { 0 };

	if (op_range_is_set(recording->range))
		return op_range_without_samples(profile);
	if (*command)
		op_buffer_printf(&facts, " of '%s'", command);
	if (recording->measured)
		op_buffer_printf(&facts, " (%s elapsed, %s of CPU time)",
				 op_format_duration(recording->elapsed).text,
				 op_format_duration(recording->cpu_time).text);
	return op_error_new(
		"the recording%s has no samples; %s%s", op_buffer_as_text(&facts),
		op_session_lock_holder(session_dir) > 0 ?
			"the recorder is still running, so wait, or run 'opcontrol --dump'" :
			"profile a longer run, or sample more often with 'operf -F HZ'",
		op_wall_time_would_help(profile) ? "; 'operf --wall' shows where it waited" : "");
}

void op_warn_of_missing_stacks(const struct op_profile *profile)
{
	op_vector_each(sample, &profile->samples) {
		const struct op_profile_context *context =
			&profile->contexts.items[sample->context];

		if (context->end == OP_END_LEAF_ONLY && !op_sample_is_traced(profile, sample)) {
			op_cli_say(
				"warning: %s was recorded without stacks, so its samples have no callers",
				profile->events.items[context->event].info.name);
			return;
		}
	}
}

void op_say_advice(const struct op_profile *profile)
{
	op_auto(op_strings) op_strings advice = { 0 };

	op_advise_on_unnamed_code(profile, &advice);
	op_vector_each(sentence, &advice)
		op_cli_say("%s", *sentence);
}
