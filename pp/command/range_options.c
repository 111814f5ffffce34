#include "pp/command/range_options.h"

#include "libop/base/clock.h"
#include "libop/base/file.h"
#include "libop/session/layout.h"
#include "pp/model/slice_choice.h"

static const char *from_option;
static const char *to_option;
static const char *last_option;

const struct poptOption op_range_options[] = { { "from", 0, POPT_ARG_STRING, &from_option, 0,
						 "start at this time: " OP_TIME_FORMS, "TIME" },
					       { "to", 0, POPT_ARG_STRING, &to_option, 0,
						 "stop at this time", "TIME" },
					       { "last", 0, POPT_ARG_STRING, &last_option, 0,
						 "start this long ago, such as 5m", "DURATION" },
					       POPT_TABLEEND };

bool op_range_options_given(void)
{
	return from_option || to_option || last_option;
}

struct op_error *op_range_options_apply(struct op_spec *spec)
{
	uint64_t duration;

	if (last_option && (from_option || to_option))
		return op_error_new("--last is a range of its own; leave out --from and --to");
	if (last_option)
		OP_TRY(op_error_context(op_parse_duration(last_option, 0, &duration), "--last"));
	if (!spec->from.count && (from_option || last_option))
		op_vector_push(&spec->from, last_option ? op_format("-%s", last_option) :
							  op_strdup(from_option));
	if (!spec->to.count && to_option)
		op_vector_push(&spec->to, op_strdup(to_option));
	return NULL;
}

uint64_t op_range_options_now(void)
{
	static uint64_t now;

	return now = now ?: op_wall_clock();
}

struct op_error *op_range_without_samples(const struct op_profile *profile)
{
	const char *slice = op_vector_last(&profile->slices).path;
	op_auto_free char *session = op_strndup(slice, op_basename(slice) - slice);
	op_auto(op_strings) op_strings slices = { 0 };

	op_error_free(op_session_slices(session, &slices));
	if (!slices.count)
		return op_error_new("the recording of that range has just been removed");
	return op_error_new("there are no samples from %s to %s; the recording runs from %s to %s",
			    op_format_time(profile->recording.start).text,
			    op_format_time(profile->recording.end).text,
			    op_format_time(op_slice_start(slices.items[0])).text,
			    op_format_time(op_slice_extent(op_vector_last(&slices)).to).text);
}
