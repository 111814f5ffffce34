// What source and assembly listings share: the samples by location, and OProfile's layout.
#pragma once

#include <stdio.h>

#include "pp/annotate/sums.h"

struct op_listing {
	const struct op_profile *profile;
	const struct op_columns *columns;
	const char *const *command_line; // NULL-terminated
	FILE *out;
	void (*warn)(struct op_error *warning); // takes it over

	struct op_sums locations; // by the profile's ids
};

// Sums the samples, once the fields above are set.
void op_listing_prepare(struct op_listing *listing);
void op_listing_cleanup(struct op_listing *listing);

// What listings sort by: the sum of the weights' shares of their columns.
double op_listing_heat(const struct op_listing *listing, const uint64_t *weights);

// The opening comment. `interpretation` is a NULL-terminated list of lines.
void op_listing_header(const struct op_listing *listing, const char *const *interpretation);
// "   603 73.5366" for each column.
void op_listing_figures(const struct op_listing *listing, const uint64_t *weights);
// What precedes a line, up to its colon. NULL leaves the figures blank.
void op_listing_margin(const struct op_listing *listing, const uint64_t *weights);
// " /* NAME total: FIGURES */". Function 0 has no name.
void op_listing_total(const struct op_listing *listing, uint32_t function, const uint64_t *weights);
// Text that came from a profiled program.
void op_listing_text(const struct op_listing *listing, const char *text);
