// The sampled symbols of a listing that are machine code, in the order to show them.
#pragma once

#include "pp/annotate/listing.h"

struct op_hot_spot {
	uint64_t offset; // from the symbol's start, if that has bounds
	uint32_t location;
};

struct op_hot_symbol {
	uint32_t symbol; // also its row in the index's sums
	uint32_t image;
	double heat;
	double image_heat;
	OP_VECTOR(struct op_hot_spot) spots; // by offset
};

struct op_code_index {
	OP_VECTOR(struct op_hot_symbol) symbols; // the hottest image first, and in it the hottest
	struct op_sums sums;
};

// Fills a zeroed `index`.
void op_code_index_build(struct op_code_index *index, struct op_listing *listing);
void op_code_index_cleanup(struct op_code_index *index);
