// Metrics are the events recorded beside the CPU's, whose samples each have a weight of their own.
#pragma once

#include "libop/base/error.h"
#include "pp/model/profile.h"

#define OP_LABEL_STATE "state"
#define OP_LABEL_CLASS "class"

enum op_metric { OP_METRIC_NONE, OP_METRIC_WALL, OP_METRIC_ALLOC, OP_METRIC_LOCK };

enum op_metric op_event_metric(const struct op_event_info *event);

static inline enum op_metric op_context_metric(const struct op_profile *profile, uint32_t context)
{
	return op_event_metric(&profile->events.items[profile->contexts.items[context].event].info);
}

// Whether the event was recorded, even if it has no samples.
bool op_profile_has_metric(const struct op_profile *profile, enum op_metric metric);

enum op_state { OP_RUNNING, OP_RUNNABLE, OP_SLEEPING, OP_IN_IO, OP_STATES };

extern const char *const op_state_names[OP_STATES];
// OP_STATES if the name is none of them.
enum op_state op_state_named(const char *name);

// The label's value, or "".
const char *op_context_label(const struct op_profile *profile,
			     const struct op_profile_context *context, const char *key);

static inline enum op_state op_context_state(const struct op_profile *profile, uint32_t context)
{
	return op_state_named(
		op_context_label(profile, &profile->contexts.items[context], OP_LABEL_STATE));
}

// Says how to record samples with this label.
struct op_error *op_label_is_missing(const char *key);

// What a sample counts for in a share of samples: its count, or for a metric, how many samples of
// the mean weight it equals.
double op_sample_worth(const struct op_profile *profile, const struct op_profile_sample *sample);
