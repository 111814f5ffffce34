// Sums of weights: a row for each dense id, with a figure for each column of the report.
#pragma once

#include "pp/model/columns.h"

struct op_sums {
	size_t width;
	op_u64_vector weights;
};

// Rows start as zeros. The pointer lasts until a higher row is asked for.
static inline uint64_t *op_sums_row(struct op_sums *sums, size_t row)
{
	op_vector_extend(&sums->weights, (row + 1) * sums->width);
	return sums->weights.items + row * sums->width;
}

static inline void op_sums_add(struct op_sums *sums, size_t row, const uint64_t *weights)
{
	uint64_t *totals = op_sums_row(sums, row);

	for (size_t i = 0; i < sums->width; i++)
		op_weight_add(&totals[i], weights[i]);
}

static inline bool op_sums_is_zero(struct op_sums *sums, size_t row)
{
	const uint64_t *totals = op_sums_row(sums, row);

	for (size_t i = 0; i < sums->width; i++) {
		if (totals[i])
			return false;
	}
	return true;
}

static inline void op_sums_cleanup(struct op_sums *sums)
{
	op_vector_cleanup(&sums->weights);
}
