#include "pp/compare/comparison.h"

#include <math.h>

#include "libop/base/text.h"
#include "pp/model/metrics.h"
#include "pp/report/diff.h"

static void add_estimate(struct op_estimate *sum, struct op_estimate part)
{
	sum->weight += part.weight;
	sum->variance += part.variance;
}

static struct op_estimate estimate_of(const struct op_profile *profile,
				      const struct op_profile_sample *sample)
{
	double denominator = (double)profile->denominator;
	double weight = (double)sample->weight / denominator;
	double real = (double)sample->count / denominator / op_profile_magnification(profile);

	return (struct op_estimate){ weight, weight * weight / fmax(real, 1) };
}

// Gives an index into the comparison's functions, plus 1.
static uint32_t match(struct op_comparison *comparison, const struct op_profile *profile,
		      uint32_t id)
{
	const struct op_profile_function *function = &profile->functions.items[id];
	const char *shown = profile->images.items[function->image].short_name;
	const char *image = op_lasting_image_name(profile, function->image, shown);
	op_auto(op_buffer) struct op_buffer key = { 0 };
	op_auto_free char *raw = op_java_normalize(function->name);
	op_auto_free char *name = function->naming == OP_NAMED ?
					  op_demangle(raw, profile->demangling) :
					  op_strdup(function->name);

	if (comparison->renamed[OP_AFTER] && op_equal(image, comparison->renamed[OP_AFTER]))
		image = comparison->renamed[OP_BEFORE];
	op_buffer_string(&key, image);
	// Such a name is the image's own, with its directory or its addresses.
	op_buffer_string(&key, function->naming == OP_NAMED_BY_IMAGE ? image : name);
	if (key.failed)
		op_out_of_memory();
	uint32_t found = op_intern_add(&comparison->keys, key.data, key.size);
	if (found > comparison->functions.count) {
		image = op_intern_get(&comparison->keys, found);
		op_vector_push(&comparison->functions,
			       (struct op_compared_function){ .name = image + strlen(image) + 1,
							      .image = image });
	}
	return found;
}

static void add_traced(struct op_comparison *comparison, enum op_side side,
		       const struct op_profile *profile)
{
	double denominator = (double)profile->denominator;

	comparison->traced = true;
	op_vector_each(sample, &profile->samples) {
		const struct op_call_totals *totals = op_traced_totals(profile, sample);

		if (!totals)
			continue;
		uint32_t id =
			match(comparison, profile, op_sample_function(profile, sample, false));
		struct op_compared_function *function = &comparison->functions.items[id - 1];
		double self = (double)totals->self.sum / denominator;

		comparison->whole.sides[side].weight += self;
		function->measures[OP_SELF].sides[side].weight += self;
		function->measures[OP_TOTAL].sides[side].weight +=
			(double)totals->total.sum / denominator;
		function->calls.sides[side].weight += (double)totals->entered / denominator;
	}
}

void op_comparison_add(struct op_comparison *comparison, enum op_side side,
		       const struct op_profile *profile, const struct op_call_tree *tree,
		       uint32_t event)
{
	if (profile->events.items[event].info.flags & OP_EVENT_TRACED) {
		add_traced(comparison, side, profile);
		return;
	}
	enum op_metric metric = op_event_metric(&profile->events.items[event].info);

	// One wait can give many samples, or one sample of any length.
	comparison->untested |= metric == OP_METRIC_WALL || metric == OP_METRIC_LOCK;
	op_auto_free struct op_estimate *own = op_alloc(tree->nodes.count, sizeof(*own));
	op_auto_free uint32_t *matched = op_alloc(profile->functions.count, sizeof(*matched));
	// The leaf that last added to each function, so that recursion counts once.
	op_auto(op_vector) op_u32_vector last_leaf = { 0 };

	for (size_t i = 0; i < profile->samples.count; i++) {
		const struct op_profile_sample *sample = &profile->samples.items[i];

		if (profile->contexts.items[sample->context].event == event)
			add_estimate(&own[tree->of_sample.items[i]], estimate_of(profile, sample));
	}
	for (uint32_t leaf = 1; leaf < tree->nodes.count; leaf++) {
		if (own[leaf].weight <= 0)
			continue;
		add_estimate(&comparison->whole.sides[side], own[leaf]);
		for (uint32_t node = leaf; node; node = tree->nodes.items[node].parent) {
			uint32_t function = tree->nodes.items[node].function;
			uint32_t id = matched[function] ?: match(comparison, profile, function);
			struct op_change *measures = comparison->functions.items[id - 1].measures;

			matched[function] = id;
			op_vector_extend(&last_leaf, id + 1);
			if (node == leaf)
				add_estimate(&measures[OP_SELF].sides[side], own[leaf]);
			if (last_leaf.items[id] != leaf)
				add_estimate(&measures[OP_TOTAL].sides[side], own[leaf]);
			last_leaf.items[id] = leaf;
		}
	}
}

static const char *busiest_program(const struct op_profile *profile)
{
	op_auto_free uint64_t *counts = op_alloc(profile->images.count, sizeof(*counts));
	uint32_t busiest = 0;

	op_vector_each(sample, &profile->samples) {
		uint32_t image = profile->processes.items[op_sample_process(profile, sample)]
					 .info.executable;

		op_weight_add(&counts[image], sample->count);
		if (counts[image] > counts[busiest])
			busiest = image;
	}
	return profile->images.items[busiest].short_name;
}

static bool has_image(const struct op_profile *profile, const char *name)
{
	op_vector_each(image, &profile->images)
		if (op_equal(image->short_name, name))
			return true;
	return false;
}

void op_comparison_pair_programs(struct op_comparison *comparison, const struct op_profile *before,
				 const struct op_profile *after)
{
	const char *was = busiest_program(before);
	const char *is = busiest_program(after);

	if (has_image(after, was) || has_image(before, is))
		return;
	comparison->renamed[OP_BEFORE] = was;
	comparison->renamed[OP_AFTER] = is;
}

// Whether `shown` is `name`, perhaps with a return type before it and parameters after.
static bool is_called(const char *shown, const char *name)
{
	for (const char *at = shown; at; at = strchr(at, ' ')) {
		const char *rest = op_after_prefix(at += *at == ' ', name);

		if (rest && (*rest == '(' || (!*rest && at == shown)))
			return true;
	}
	return false;
}

struct op_error *op_comparison_find(const struct op_comparison *comparison, const char *name,
				    const struct op_change **total)
{
	size_t found = 0;

	op_vector_each(function, &comparison->functions) {
		const struct op_change *change = &function->measures[OP_TOTAL];

		if (change->sides[OP_BEFORE].weight > 0 && change->sides[OP_AFTER].weight > 0 &&
		    is_called(function->name, name) && !found++)
			*total = change;
	}
	if (found == 1)
		return NULL;
	return op_error_new("%s function called '%s' has samples on both sides; give a name as the "
			    "table shows it",
			    found ? "more than one" : "no", name);
}

struct judge {
	double grain[OP_SIDES];
	double reference_samples; // infinite if the scale is not itself an estimate
	size_t tests;
};

static void rescale(struct op_change *change, double scale)
{
	change->sides[OP_AFTER].weight *= scale;
	change->sides[OP_AFTER].variance *= scale * scale;
}

// What has too few samples ever to be marked need not raise the bar for the rest.
static bool is_testable(const struct judge *judge, const struct op_change *change)
{
	return op_trial_least_chance(op_trial_make(change->sides, judge->grain)) <=
	       OP_FALSE_ALARM_RATE;
}

static double samples_of(const struct judge *judge, const struct op_change *change)
{
	struct op_trial trial = op_trial_make(change->sides, judge->grain);

	return trial.samples[OP_BEFORE] + trial.samples[OP_AFTER];
}

static void mark(const struct judge *judge, struct op_change *change)
{
	double chance = op_trial_chance(op_trial_make(change->sides, judge->grain),
					1 + samples_of(judge, change) / judge->reference_samples);

	change->significant = chance * (double)judge->tests <= OP_FALSE_ALARM_RATE;
}

static double size_of(const struct op_change *change)
{
	return fabs(change->sides[OP_AFTER].weight - change->sides[OP_BEFORE].weight);
}

static int most_telling_first(const void *left, const void *right)
{
	const struct op_compared_function *a = left;
	const struct op_compared_function *b = right;
	int order = OP_COMPARE(b->calls.significant, a->calls.significant);

	for (int i = 0; i < OP_MEASURES && !order; i++)
		order = OP_COMPARE(b->measures[i].significant, a->measures[i].significant);
	for (int i = 0; i < OP_MEASURES && !order; i++)
		order = OP_COMPARE(size_of(&b->measures[i]), size_of(&a->measures[i]));
	return order ?: strcmp(a->name, b->name) ?: strcmp(a->image, b->image);
}

static bool calls_others(const struct op_compared_function *function)
{
	const struct op_estimate *self = function->measures[OP_SELF].sides;
	const struct op_estimate *total = function->measures[OP_TOTAL].sides;

	return total[OP_BEFORE].weight > self[OP_BEFORE].weight ||
	       total[OP_AFTER].weight > self[OP_AFTER].weight;
}

static void mark_sampled(struct op_comparison *comparison, const struct op_change *reference)
{
	struct judge judge = { .reference_samples = INFINITY, .tests = 1 };

	for (int side = 0; side < OP_SIDES; side++)
		judge.grain[side] = op_estimate_grain(comparison->whole.sides[side]);
	op_vector_each(function, &comparison->functions) {
		struct op_change *measures = function->measures;

		judge.tests += is_testable(&judge, &measures[OP_SELF]);
		judge.tests += calls_others(function) && is_testable(&judge, &measures[OP_TOTAL]);
	}
	// The whole holds every function, so its own noise only narrows theirs.
	if (reference && reference != &comparison->whole)
		judge.reference_samples = samples_of(&judge, reference);
	mark(&judge, &comparison->whole);
	op_vector_each(function, &comparison->functions)
		for (int i = 0; i < OP_MEASURES; i++)
			mark(&judge, &function->measures[i]);
}

void op_comparison_judge(struct op_comparison *comparison, const struct op_change *reference)
{
	comparison->scale =
		reference ? reference->sides[OP_BEFORE].weight / reference->sides[OP_AFTER].weight :
			    1;
	rescale(&comparison->whole, comparison->scale);
	op_vector_each(function, &comparison->functions) {
		rescale(&function->measures[OP_SELF], comparison->scale);
		rescale(&function->measures[OP_TOTAL], comparison->scale);
		function->calls.significant = op_change_percent(&function->calls) != 0;
	}
	if (!comparison->traced && !comparison->untested)
		mark_sampled(comparison, reference);
	op_vector_sort(&comparison->functions, most_telling_first);
}

static double own_share(const struct op_comparison *comparison,
			const struct op_compared_function *function, enum op_side side)
{
	double own = function->measures[OP_SELF].sides[side].weight;

	return own > 0 ? 100 * own / comparison->whole.sides[side].weight : 0;
}

double op_comparison_overlap(const struct op_comparison *comparison)
{
	double shared = 0;

	op_vector_each(function, &comparison->functions)
		shared += fmin(own_share(comparison, function, OP_BEFORE),
			       own_share(comparison, function, OP_AFTER));
	return fmin(shared, 100);
}

static int largest_first(const void *left, const void *right)
{
	return OP_COMPARE(*(const double *)right, *(const double *)left);
}

size_t op_comparison_cover(const struct op_comparison *comparison, enum op_side side,
			   double percent)
{
	const double rounding = 1e-9;
	op_auto(op_vector) OP_VECTOR(double) shares = { 0 };
	size_t count = 0;

	op_vector_each(function, &comparison->functions)
		if (own_share(comparison, function, side) > 0)
			op_vector_push(&shares, own_share(comparison, function, side));
	op_vector_sort(&shares, largest_first);
	while (count < shares.count && percent > rounding)
		percent -= shares.items[count++];
	return count;
}

void op_comparison_cleanup(struct op_comparison *comparison)
{
	op_vector_cleanup(&comparison->functions);
	op_intern_cleanup(&comparison->keys);
}

double op_change_percent(const struct op_change *change)
{
	double before = change->sides[OP_BEFORE].weight;
	double after = change->sides[OP_AFTER].weight;

	if (before <= 0)
		return after > 0 ? INFINITY : 0;
	// Scaling leaves rounding errors in what is equal.
	return fabs(after - before) < before * 1e-12 ? 0 : 100 * (after - before) / before;
}
