#include "pp/model/normalize.h"

#include <math.h>

#include "pp/model/build.h"

enum { FINEST_DENOMINATOR = 1000000 };
// Leaves room for weights, and for further merges.
#define ROOM 0x1p54L

// Rounds the running sum and not each value, so that no error builds up.
struct rescaler {
	long double factor;
	long double exact;
	uint64_t given;
};

static uint64_t rescale(struct rescaler *rescaler, uint64_t value)
{
	uint64_t before = rescaler->given;

	rescaler->exact += value;
	rescaler->given = op_weight_round(rescaler->exact * rescaler->factor);
	return rescaler->given - before;
}

static struct op_event_total *total_of(struct op_totals *totals, const struct op_profile *profile,
				       uint32_t event)
{
	if (!totals->events)
		totals->events = op_profile_new();
	uint32_t id = op_profile_add_event_of(totals->events, profile, event);
	op_vector_extend(&totals->sums, id + 1);
	return &totals->sums.items[id];
}

void op_totals_add(struct op_totals *totals, const struct op_profile *profile)
{
	op_each_id(id, &profile->events) {
		const struct op_profile_event *event = &profile->events.items[id];
		struct op_event_total *total = total_of(totals, profile, id);

		total->weight += (long double)event->weight / profile->denominator;
		total->profiles += event->weight > 0;
		totals->largest +=
			(long double)OP_MAX(event->weight, event->count) / profile->denominator;
	}
}

static void rescale_event(struct op_profile *profile, uint32_t id, long double factor)
{
	struct op_profile_event *event = &profile->events.items[id];
	struct rescaler weights = { .factor = factor }, counts = weights;

	op_vector_each(sample, &profile->samples) {
		if (profile->contexts.items[sample->context].event != id)
			continue;
		sample->weight = rescale(&weights, sample->weight);
		sample->count = rescale(&counts, sample->count);
	}
	event->weight = weights.given;
	event->count = counts.given;
	if (event->info.flags & OP_EVENT_TRACED)
		op_traced_scale(&profile->traced, factor);
	op_vector_each(call, &profile->calls) {
		if (profile->contexts.items[call->context].event != id)
			continue;
		call->weight = op_weight_round(call->weight * factor);
		call->count = op_weight_round(call->count * factor);
	}
}

void op_totals_normalize(struct op_totals *totals, struct op_profile *profile)
{
	uint64_t denominator = FINEST_DENOMINATOR;
	long double largest = 0;

	while (denominator > 1 && totals->largest * denominator > ROOM)
		denominator /= 10;
	op_each_id(id, &profile->events) {
		const struct op_event_total *total = total_of(totals, profile, id);
		uint64_t weight = profile->events.items[id].weight;
		long double factor =
			weight && total->profiles ?
				roundl(total->weight * denominator / total->profiles) / weight :
				(long double)denominator / profile->denominator;

		rescale_event(profile, id, factor);
		if (weight)
			largest = fmaxl(largest, factor * profile->denominator / denominator);
	}
	profile->recording.magnification = op_profile_magnification(profile) * (double)largest;
	profile->denominator = denominator;
}

void op_totals_cleanup(struct op_totals *totals)
{
	op_profile_cleanup(&totals->events);
	op_vector_cleanup(&totals->sums);
}
