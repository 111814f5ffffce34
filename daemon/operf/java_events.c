#include "daemon/operf/java_events.h"

#include <inttypes.h>

#include "libop/base/text.h"
#include "libop/base/units.h"

static struct op_error *check_interval(uint64_t interval, uint64_t least, uint64_t most,
				       const char *least_text, const char *most_text)
{
	if (interval < least)
		return op_error_new("so short an interval would cripple the program; the minimum "
				    "is %s",
				    least_text);
	return interval > most ? op_error_new("the maximum is %s", most_text) : NULL;
}

static struct op_error *parse_alloc(const char *text, uint64_t *interval)
{
	OP_TRY(op_parse_size(text, interval));
	return check_interval(*interval, OP_ALLOC_INTERVAL_LEAST, OP_ALLOC_INTERVAL_MOST, "16K",
			      "1G");
}

static struct op_error *parse_lock(const char *text, uint64_t *interval)
{
	OP_TRY(op_parse_duration(text, 0, interval));
	return check_interval(*interval, OP_LOCK_INTERVAL_LEAST, OP_LOCK_INTERVAL_MOST, "10us",
			      "2s");
}

struct op_error *operf_java_events_parse(const char *alloc, bool live, const char *lock,
					 struct op_sampling *sampling)
{
	uint64_t *bytes = &sampling->intervals[live ? OP_SAMPLING_LIVE : OP_SAMPLING_ALLOC];

	if (alloc)
		OP_TRY(op_error_context(parse_alloc(alloc, bytes), "--alloc"));
	else if (live)
		*bytes = OP_ALLOC_INTERVAL_DEFAULT;
	if (!lock)
		return NULL;
	return op_error_context(parse_lock(lock, &sampling->intervals[OP_SAMPLING_LOCK]), "--lock");
}

char *operf_java_events_for_agent(const struct op_sampling *sampling)
{
	const uint64_t *intervals = sampling->intervals;
	uint64_t bytes = intervals[OP_SAMPLING_ALLOC] ?: intervals[OP_SAMPLING_LIVE];
	op_auto(op_buffer) struct op_buffer text = { 0 };

	if (bytes)
		op_buffer_printf(&text, ",alloc=%" PRIu64 ",live=%s", bytes,
				 intervals[OP_SAMPLING_LIVE] ? "yes" : "no");
	if (intervals[OP_SAMPLING_LOCK])
		op_buffer_printf(&text, ",lock=%" PRIu64 "ns", intervals[OP_SAMPLING_LOCK]);
	return text.size ? op_strdup(op_buffer_as_text(&text) + 1) : NULL;
}
