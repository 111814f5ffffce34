// The false alarms and the power of a comparison, on samples drawn from known distributions.
#include <math.h>

#include "pp/compare/comparison.h"
#include "tests/random.h"
#include "tests/unit/unit.h"

enum { FUNCTIONS = 200, PAIRS = 100, SLOWED = 0 };

// The arrivals of a Poisson process.
static double draw(uint64_t *seed, double mean)
{
	for (int count = 0;; count++) {
		mean += log((double)((random_next(seed) >> 11) + 1) / 0x1p53);
		if (mean < 0)
			return count;
	}
}

struct setting {
	double slowdown; // of the hottest function, which has 17% of 10 s
	double rate; // of the second side, in kHz; the first has 1
	double work; // of the second side; if not 1, the second function is the reference
};

struct outcome {
	int found;
	int false_alarms;
};

static void judge_pair(uint64_t seed, struct setting setting, struct outcome *outcome)
{
	static const char slowed[] = "slowed";
	op_auto(op_comparison) struct op_comparison comparison = { 0 };
	bool alarm = false;

	for (int i = 0; i < FUNCTIONS; i++) {
		struct op_compared_function function = { .name = i == SLOWED ? slowed : "",
							 .image = "" };
		double time = 1700.0 / (i + 1);
		double after = time * setting.work * (i == SLOWED ? setting.slowdown : 1);

		for (int side = 0; side < OP_SIDES; side++) {
			double rate = side ? setting.rate : 1;
			double weight = draw(&seed, (side ? after : time) * rate) / rate;

			function.measures[OP_SELF].sides[side] =
				(struct op_estimate){ weight, weight / rate };
			comparison.whole.sides[side].weight += weight;
			comparison.whole.sides[side].variance += weight / rate;
		}
		function.measures[OP_TOTAL] = function.measures[OP_SELF];
		op_vector_push(&comparison.functions, function);
	}
	op_comparison_judge(&comparison, setting.work == 1 ?
						 NULL :
						 &comparison.functions.items[1].measures[OP_TOTAL]);
	op_vector_each(function, &comparison.functions) {
		if (function->name == slowed && setting.slowdown > 1)
			outcome->found += function->measures[OP_SELF].significant;
		else
			alarm |= function->measures[OP_SELF].significant;
	}
	outcome->false_alarms += alarm;
}

static struct outcome judge_pairs(struct setting setting)
{
	struct outcome outcome = { 0 };

	for (uint64_t seed = 1; seed <= PAIRS; seed++)
		judge_pair(seed, setting, &outcome);
	print_message("found %d, false alarms %d\n", outcome.found, outcome.false_alarms);
	return outcome;
}

UNIT_TEST(one_distribution_raises_few_alarms)
{
	assert_in_range(judge_pairs((struct setting){ 1, 1, 1 }).false_alarms, 0, 5);
}

UNIT_TEST(different_rates_raise_few_alarms)
{
	assert_in_range(judge_pairs((struct setting){ 1, 0.1, 1 }).false_alarms, 0, 5);
}

UNIT_TEST(a_noisy_reference_raises_few_alarms)
{
	assert_in_range(judge_pairs((struct setting){ 1, 1, 0.5 }).false_alarms, 0, 5);
}

UNIT_TEST(a_fifth_slower_is_found_and_its_neighbours_are_not)
{
	struct outcome outcome = judge_pairs((struct setting){ 1.2, 1, 1 });

	assert_in_range(outcome.found, 85, PAIRS);
	assert_in_range(outcome.false_alarms, 0, 5);
}

// Exactly, 14 heads in 14 tosses have 2 / 2^14, and 60 in 100 have 0.0569.
UNIT_TEST(chances_are_near_the_exact_binomial_ones)
{
	assert_float_equal(op_trial_chance((struct op_trial){ { 0, 14 }, 0.5 }, 1), 1.22e-4, 3e-5);
	assert_float_equal(op_trial_chance((struct op_trial){ { 40, 60 }, 0.5 }, 1), 0.0569, 1e-3);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(one_distribution_raises_few_alarms),
		cmocka_unit_test(different_rates_raise_few_alarms),
		cmocka_unit_test(a_noisy_reference_raises_few_alarms),
		cmocka_unit_test(a_fifth_slower_is_found_and_its_neighbours_are_not),
		cmocka_unit_test(chances_are_near_the_exact_binomial_ones),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
