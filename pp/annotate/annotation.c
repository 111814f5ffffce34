#include "pp/annotate/annotation.h"

#include "libop/base/units.h"

void op_annotation_prepare(struct op_annotation *annotation)
{
	const struct op_profile *profile = annotation->profile;

	annotation->locations.width = annotation->columns->list.count;
	op_sums_row(&annotation->locations, profile->locations.count);
	op_vector_each(sample, &profile->samples) {
		uint64_t *row = op_sums_row(&annotation->locations,
					    profile->nodes.items[sample->node].location);

		if (!annotation->functions ||
		    annotation->functions[op_sample_function(profile, sample, false)])
			op_weight_add(&row[op_sample_column(annotation->columns, sample)],
				      sample->weight);
	}
	annotation->totals.width = annotation->locations.width;
	for (size_t id = 0; id < profile->locations.count; id++)
		op_sums_add(&annotation->totals, 0, op_sums_row(&annotation->locations, id));
}

void op_annotation_cleanup(struct op_annotation *annotation)
{
	op_sums_cleanup(&annotation->locations);
	op_sums_cleanup(&annotation->totals);
}

double op_annotation_share(const struct op_annotation *annotation, const uint64_t *weights,
			   size_t column)
{
	return op_percent(weights[column], annotation->totals.weights.items[column]);
}

double op_annotation_heat(const struct op_annotation *annotation, const uint64_t *weights)
{
	double heat = 0;

	for (size_t column = 0; column < annotation->totals.width; column++)
		heat += op_annotation_share(annotation, weights, column);
	return heat;
}

double op_annotation_peak(const struct op_annotation *annotation, const uint64_t *weights)
{
	double peak = 0;

	for (size_t column = 0; column < annotation->totals.width; column++) {
		double share = op_annotation_share(annotation, weights, column);

		peak = OP_MAX(peak, share);
	}
	return peak;
}
