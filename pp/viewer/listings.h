// The source and assembly of a page's hottest functions. A row that has samples has a mark, and
// each sample has a place, which names the marks that it counts for.
#pragma once

#include "libop/base/intern.h"
#include "pp/viewer/page.h"

struct op_page_row {
	const char *label;
	const char *text;
	uint32_t mark; // or 0
};

struct op_page_listing {
	uint32_t function; // the profile's
	const char *kind;
	const char *title;
	OP_VECTOR(struct op_page_row) rows;
};

struct op_page_place {
	uint32_t line; // marks, or 0
	uint32_t instruction;
};

struct op_page_listings {
	OP_VECTOR(struct op_page_listing) list; // the hottest function first
	struct op_intern places;
	uint32_t *place_of; // for each of the profile's locations, or 0
	struct op_intern strings;
};

// Fills a zeroed `listings` from the page's last side.
void op_page_listings_build(struct op_page_listings *listings, const struct op_page *page);
void op_page_listings_cleanup(struct op_page_listings *listings);
