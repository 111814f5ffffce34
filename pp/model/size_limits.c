#include "pp/model/size_limits.h"

enum { PATH_LIMIT = 16 << 20, ENTRY_LIMIT = 8 << 20 };

struct op_error *op_profile_check_size(const struct op_profile *profile, size_t waiting)
{
	size_t entries = waiting + profile->samples.count + profile->lines.count +
			 profile->labels.count + profile->contexts.count + profile->threads.count +
			 profile->processes.count + profile->symbols.count;

	if (profile->nodes.count > PATH_LIMIT)
		return op_error_new(
			"it has more than the limit of %d call paths; import a part of it",
			PATH_LIMIT);
	if (entries > ENTRY_LIMIT)
		return op_error_new("it has more than the limit of %d functions, lines, threads, "
				    "labels and samples; import a part of it",
				    ENTRY_LIMIT);
	return NULL;
}
