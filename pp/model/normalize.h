// Gives several profiles the same total in each event: the mean of those that have the event.
#pragma once

#include "pp/model/profile.h"

struct op_event_total {
	long double weight;
	size_t profiles;
};

// All zeros is empty.
struct op_totals {
	struct op_profile *events;
	OP_VECTOR(struct op_event_total) sums; // by event
	long double largest; // weight or count, over all the profiles together
};

void op_totals_add(struct op_totals *totals, const struct op_profile *profile);
// Rescales a profile, once all have been added. Its totals come out exact, and each sample within
// one part of its new denominator. It can be read and merged afterwards, but not added to.
void op_totals_normalize(struct op_totals *totals, struct op_profile *profile);
void op_totals_cleanup(struct op_totals *totals);
