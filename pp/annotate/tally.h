// Sums of weights: a row for each dense id, with a figure for each column of the report.
#pragma once

#include "pp/model/columns.h"

struct op_tally {
	size_t width;
	op_u64_vector weights;
};

// Rows start as zeros. The pointer lasts until a higher row is asked for.
static inline uint64_t *op_tally_row(struct op_tally *tally, size_t row)
{
	op_vector_extend(&tally->weights, (row + 1) * tally->width);
	return tally->weights.items + row * tally->width;
}

static inline void op_tally_add(struct op_tally *tally, size_t row, const uint64_t *weights)
{
	uint64_t *sums = op_tally_row(tally, row);

	for (size_t i = 0; i < tally->width; i++)
		op_weight_add(&sums[i], weights[i]);
}

static inline bool op_tally_is_zero(struct op_tally *tally, size_t row)
{
	const uint64_t *sums = op_tally_row(tally, row);

	for (size_t i = 0; i < tally->width; i++) {
		if (sums[i])
			return false;
	}
	return true;
}

static inline void op_tally_cleanup(struct op_tally *tally)
{
	op_vector_cleanup(&tally->weights);
}
