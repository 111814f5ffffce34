// The sampled symbols of an annotation that are machine code, in the order to show them.
#pragma once

#include "pp/annotate/annotation.h"

struct op_hot_spot {
	uint64_t offset; // from the symbol's start, if that has bounds
	uint32_t location;
};

// A function that stacks show to have been called from an offset in generated code.
struct op_tree_site {
	uint64_t offset;
	uint32_t callee;
	uint64_t count; // of the samples below the call
};

struct op_hot_symbol {
	uint32_t symbol; // also its row in the index's sums
	uint32_t image;
	double heat;
	double image_heat;
	OP_VECTOR(struct op_hot_spot) spots; // by offset
	// By offset, then heaviest first. These need OP_LOAD_STACKS.
	OP_VECTOR(struct op_tree_site) calls;
};

struct op_code_index {
	OP_VECTOR(struct op_hot_symbol) symbols; // the hottest image first, and in it the hottest
	struct op_sums sums;
};

// Fills a zeroed `index`. It leaves out the functions whose machine code, in all its compilations,
// has less than `threshold` percent of every column.
void op_code_index_build(struct op_code_index *index, struct op_annotation *annotation,
			 double threshold);
void op_code_index_cleanup(struct op_code_index *index);
