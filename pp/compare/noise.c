#include "pp/compare/noise.h"

#include <math.h>

struct op_trial op_trial_make(const struct op_estimate sides[2], const double least_grain[2])
{
	double first = fmax(op_estimate_grain(sides[0]), least_grain[0]);
	double second = fmax(op_estimate_grain(sides[1]), least_grain[1]);

	return (struct op_trial){ { sides[0].weight / first, sides[1].weight / second },
				  first / (first + second) };
}

static double deviance(double seen, double expected)
{
	return seen > 0 ? 2 * seen * log(seen / expected) : 0;
}

// A likelihood-ratio test of a binomial share. Moving half a sample towards the expected split
// keeps it close to the exact test when samples are few.
double op_trial_chance(struct op_trial trial, double dispersion)
{
	double all = trial.samples[0] + trial.samples[1];
	double expected = all * trial.expected;
	double excess = trial.samples[1] - expected;

	if (fabs(excess) <= 0.5)
		return 1;
	double seen = trial.samples[1] - copysign(0.5, excess);
	double statistic = deviance(seen, expected) + deviance(all - seen, all - expected);
	return erfc(sqrt(fmax(statistic, 0) / dispersion / 2));
}

double op_trial_least_chance(struct op_trial trial)
{
	double all = trial.samples[0] + trial.samples[1];

	return fmin(op_trial_chance((struct op_trial){ { all, 0 }, trial.expected }, 1),
		    op_trial_chance((struct op_trial){ { 0, all }, trial.expected }, 1));
}
