#include "daemon/collector/short_lives.h"

#include <inttypes.h>

enum { MANY_EXITS = 100 };

// An event that follows threads starts a whole period anew in each, so every exit leaves half a
// period unsampled on average, and a thread that is shorter than a period is never seen.
struct op_error *op_check_short_lives(const struct op_collector_options *options,
				      struct op_source *source, uint64_t exits)
{
	const struct op_event_info *event = &options->events->items[0].info;

	if (options->scope == OP_SCOPE_SYSTEM || event->unit != OP_UNIT_NANOSECONDS ||
	    exits < MANY_EXITS)
		return NULL;
	uint64_t unsampled = exits * event->period / 2;
	if (unsampled < source->type->cpu_time(source) / 10)
		return NULL;
	return op_error_new("%" PRIu64 " threads and processes ended, many too soon to be sampled "
			    "fairly; raise --frequency, or record with --system-wide",
			    exits);
}
