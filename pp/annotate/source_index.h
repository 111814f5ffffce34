// The samples of an annotation, by source file and line. A sample goes to its innermost line.
#pragma once

#include "pp/annotate/annotation.h"

// Something to show on a line: its own samples, or the total of a function that begins there.
struct op_source_mark {
	uint32_t line; // 0 for samples of which only the file is known
	uint32_t function; // 0 for the line's own samples
	uint32_t row; // in the index's sums
};

struct op_source_file {
	const char *name;
	uint32_t row;
	double heat;
	op_u32_vector images; // that its code is in
	OP_VECTOR(struct op_source_mark) marks; // by line, with the line's own samples first
};

struct op_source_index {
	OP_VECTOR(struct op_source_file) files; // hottest first
	struct op_sums sums;
};

// Fills a zeroed `index`.
void op_source_index_build(struct op_source_index *index, struct op_annotation *annotation);
void op_source_index_cleanup(struct op_source_index *index);
