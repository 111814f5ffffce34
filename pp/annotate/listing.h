// What source and assembly listings share: OProfile's layout. A listing warns only between lines.
#pragma once

#include <stdio.h>

#include "pp/annotate/annotation.h"
#include "pp/annotate/source_search.h"

struct op_listing {
	struct op_annotation *annotation;
	const char *const *command_line; // NULL-terminated
	FILE *out;
	bool colour;
	double threshold; // in percent: a file or function is shown if it reaches this in any
			  // column
	struct op_source_places places;

	bool in_colour; // the line being printed is
};

// The opening comment. `interpretation` is a NULL-terminated list of lines.
void op_listing_header(const struct op_listing *listing, const char *const *interpretation);
// "   603 73.5366" for each column.
void op_listing_figures(const struct op_listing *listing, const uint64_t *weights);
// Begins a line, up to its colon. NULL leaves the figures blank.
void op_listing_margin(struct op_listing *listing, const uint64_t *weights);
void op_listing_end_line(struct op_listing *listing);
// " /* NAME total: FIGURES */". Function 0 has no name.
void op_listing_total(const struct op_listing *listing, uint32_t function, const uint64_t *weights);
// Text that came from a profiled program.
void op_listing_text(const struct op_listing *listing, const char *text);
// A line of source. It keeps its encoding, but cannot command a terminal.
void op_listing_source(const struct op_listing *listing, struct op_bytes text);
