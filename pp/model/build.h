// Adds to a profile. Each function gives the id of an equal entry if there is one, so two sources
// that describe the same thing share it. Strings are copied. Adding moves the tables' items.
#pragma once

#include <math.h>

#include "libop/base/error.h"
#include "pp/model/profile.h"

// The profile's own copy. Equal strings get equal pointers.
const char *op_profile_string(struct op_profile *profile, const char *text);

// Events are of one kind if they match in name, unit, unit mask, privilege levels and liveness.
uint32_t op_profile_event_kind(struct op_profile *profile, const struct op_event_info *event);
// Events of one kind are added together, whatever their periods. `twin` keeps apart those that
// were recorded side by side: it counts the earlier ones.
uint32_t op_profile_add_event(struct op_profile *profile, const struct op_event_info *event,
			      uint32_t twin);
// The same for an event of another profile.
uint32_t op_profile_add_event_of(struct op_profile *profile, const struct op_profile *other,
				 uint32_t event);
uint32_t op_profile_add_image(struct op_profile *profile, const struct op_image_info *image);
// "TGID.jo", which holds a process's compiled and interpreted code.
uint32_t op_profile_add_jit_image(struct op_profile *profile, uint32_t process);
uint32_t op_profile_add_function(struct op_profile *profile, uint32_t image, enum op_naming naming,
				 const char *name);
uint32_t op_profile_add_symbol(struct op_profile *profile, const struct op_profile_symbol *symbol);
// The line's file must come from this profile's op_profile_string(), which spares a lookup.
uint32_t op_profile_add_kept_line(struct op_profile *profile, const struct op_profile_line *line);
uint32_t op_profile_add_location(struct op_profile *profile, struct op_profile_location location);
// The location of a symbol as a whole.
uint32_t op_profile_add_entry(struct op_profile *profile, uint32_t symbol);
// A function with no code behind it, in an image of the same name.
uint32_t op_profile_add_placeholder(struct op_profile *profile, const char *name);
// The function, or the location, of a marker frame.
uint32_t op_profile_add_marker_function(struct op_profile *profile, enum op_marker marker);
uint32_t op_profile_add_marker(struct op_profile *profile, enum op_marker marker);
uint32_t op_profile_add_node(struct op_profile *profile, uint32_t parent, uint32_t location);

// A process's id is unique only within one boot of one machine.
uint32_t op_profile_add_process(struct op_profile *profile, const char *boot_id,
				const struct op_process_id *id);
// Takes over the facts that `info` knows. Its `executable` is an image of the profile.
void op_profile_describe_process(struct op_profile *profile, uint32_t process,
				 const struct op_process_info *info);
// A name that is not empty replaces the earlier one.
uint32_t op_profile_add_thread(struct op_profile *profile, uint32_t process,
			       const struct op_thread_info *thread);
uint32_t op_profile_add_labels(struct op_profile *profile, const struct op_label *labels,
			       size_t count);
uint32_t op_profile_add_context(struct op_profile *profile, struct op_profile_context context);
// Adds each one's weight and count to the sample with the same context, node and time. It is
// fastest with a few hundred at once.
void op_profile_add_samples(struct op_profile *profile, const struct op_profile_sample *samples,
			    size_t count);

// Adds the weight and count to the call arc with the same context and node.
void op_profile_add_call(struct op_profile *profile, const struct op_profile_sample *call);

// Makes the profile's denominator a multiple of `denominator`, scaling what it holds. Weights over
// `denominator` must then be multiplied by `*factor` before they are added.
OP_CHECK struct op_error *op_profile_share_denominator(struct op_profile *profile,
						       uint64_t denominator, uint64_t *factor);

static inline uint32_t op_profile_add_line(struct op_profile *profile,
					   const struct op_profile_line *line)
{
	struct op_profile_line kept = *line;

	kept.file = op_profile_string(profile, line->file);
	return op_profile_add_kept_line(profile, &kept);
}

static inline uint64_t op_greatest_common_divisor(uint64_t a, uint64_t b)
{
	while (b) {
		uint64_t rest = a % b;

		a = b;
		b = rest;
	}
	return a;
}

static inline uint64_t op_weight_times(uint64_t weight, uint64_t factor)
{
	return __builtin_mul_overflow(weight, factor, &weight) ? UINT64_MAX : weight;
}

// To the nearest, stopping at the largest. A long double holds every weight exactly.
static inline uint64_t op_weight_round(long double weight)
{
	return weight < UINT64_MAX ? (uint64_t)roundl(weight) : UINT64_MAX;
}

void op_profile_set_property(struct op_profile *profile, const struct op_property *property);
void op_profile_add_notice(struct op_profile *profile, const struct op_notice *notice);
// Keeps the message as a warning, and frees the error. NULL does nothing.
void op_profile_warn(struct op_profile *profile, struct op_error *problem);
