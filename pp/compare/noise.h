// Tells a change from sampling noise. doc/comparing.md describes the test.
#pragma once

// A sum of samples. Each part adds its weight, and its weight times that of one real sample.
struct op_estimate {
	double weight;
	double variance;
};

// The weight of one real sample, or 0 if there is none.
static inline double op_estimate_grain(struct op_estimate estimate)
{
	return estimate.weight > 0 ? estimate.variance / estimate.weight : 0;
}

// A weight on two sides, counted in real samples.
struct op_trial {
	double samples[2];
	double expected; // the second side's share of them, if nothing changed
};

// `least_grain` is above 0 for each side. It stands in where a few samples would say less.
struct op_trial op_trial_make(const struct op_estimate sides[2], const double least_grain[2]);
// The chance that noise alone parts the sides this far, in either direction. `dispersion` is 1,
// or how many times the variance exceeds that of the samples themselves.
double op_trial_chance(struct op_trial trial, double dispersion);
// The least chance that so many samples could give, wherever they fell.
double op_trial_least_chance(struct op_trial trial);
