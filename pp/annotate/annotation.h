// What annotating starts from: a profile's samples, summed by location.
//
// Gathering is apart from printing. source_index.h and sources.h give source lines with their
// weights, code_index.h and assembly.h give instructions with theirs, and the listings print both.
#pragma once

#include "libop/image/locate.h"
#include "pp/annotate/sums.h"

struct op_annotation {
	const struct op_profile *profile; // with OP_LOAD_ADDRESSES, and for source OP_LOAD_LINES
	const struct op_columns *columns;
	const bool *functions; // by id, which to annotate; NULL for all
	struct op_image_search search; // where binaries are
	void (*warn)(struct op_error *warning); // takes it over

	struct op_sums locations; // by the profile's ids
	struct op_sums totals; // one row, of the chosen functions: what percentages are of
};

// Sums the samples, once the fields above are set.
void op_annotation_prepare(struct op_annotation *annotation);
void op_annotation_cleanup(struct op_annotation *annotation);

// The share of its column that one of the weights is, in percent.
double op_annotation_share(const struct op_annotation *annotation, const uint64_t *weights,
			   size_t column);
// What files and symbols are sorted by: the sum of those shares.
double op_annotation_heat(const struct op_annotation *annotation, const uint64_t *weights);
// The largest of those shares, in percent.
double op_annotation_peak(const struct op_annotation *annotation, const uint64_t *weights);
