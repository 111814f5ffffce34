#include "pp/report/quality.h"

#include "libop/base/text.h"
#include "pp/model/call_tree.h"
#include "pp/model/metrics.h"

enum { TOP_FUNCTIONS = 5 };
enum code_class { NAMED, INTERPRETED, INTERPRETED_UNNAMED, UNNAMED, CLASS_COUNT };

// Sums of op_sample_worth().
struct counts {
	double all;
	double stacks;
	double cut;
	double ends[OP_END_COUNT];
	double classes[CLASS_COUNT];
};

static enum code_class classify(const struct op_profile *profile, uint32_t id)
{
	const struct op_profile_symbol *symbol = &profile->symbols.items[id];
	const struct op_profile_function *function = &profile->functions.items[symbol->function];

	if (function->naming == OP_NAMED)
		return symbol->origin == OP_ORIGIN_INTERPRETED ? INTERPRETED : NAMED;
	return symbol->origin == OP_ORIGIN_INTERPRETED ||
			       op_equal(function->name, op_marker_name(OP_MARKER_INTERPRETED)) ?
		       INTERPRETED_UNNAMED :
		       UNNAMED;
}

static struct counts count(const struct op_profile *profile)
{
	struct counts counts = { 0 };

	op_vector_each(sample, &profile->samples) {
		const struct op_profile_context *context =
			&profile->contexts.items[sample->context];
		double worth = op_sample_worth(profile, sample);

		if (profile->threads.items[context->thread].folded)
			continue;
		counts.all += worth;
		counts.stacks += context->end == OP_END_LEAF_ONLY ? 0 : worth;
		counts.cut += op_stack_is_cut(context->end) ? worth : 0;
		counts.ends[context->end] += worth;
		counts.classes[classify(profile, op_sample_leaf(profile, sample)->symbol)] += worth;
	}
	return counts;
}

// Never rounds to all or none.
static double tenths(double part, double whole)
{
	double percent = 100 * part / whole;

	return part && part < whole ? OP_MAX(0.1, OP_MIN(percent, 99.9)) : percent;
}

char *op_describe_stacks(const struct op_profile *profile)
{
	struct counts counts = count(profile);
	double stacks = counts.stacks;
	op_auto(op_buffer) struct op_buffer text = { 0 };

	if (!stacks)
		return NULL;
	if (counts.ends[OP_END_UNCHECKED] == stacks)
		return op_strdup("Stacks: unchecked, so they may be whole or cut");
	op_buffer_printf(&text, "Stacks: %.1f%% whole", tenths(counts.ends[OP_END_ROOT], stacks));
	if (counts.cut)
		op_buffer_printf(&text, ", %.1f%% cut", tenths(counts.cut, stacks));
	if (counts.ends[OP_END_ROOT] < stacks)
		op_buffer_text(&text, " (opreport --verbose=stats says why the others ended)");
	return op_strdup(op_buffer_as_text(&text));
}

static void add_share(struct op_buffer *out, const struct op_profile *profile, double part,
		      double whole, const char *name, const char *meaning)
{
	op_buffer_printf(out, "  %-19s %9.0f %6.2f%%  %s\n", name,
			 part / (double)profile->denominator, whole ? 100 * part / whole : 0,
			 meaning);
}

void op_append_statistics(struct op_buffer *out, const struct op_profile *profile)
{
	static const char *const classes[][2] = {
		[NAMED] = { "named", "compiled code with a name" },
		[INTERPRETED] = { "interpreted", "an interpreted method with a name" },
		[INTERPRETED_UNNAMED] = { "interpreted-unnamed",
					  "an interpreted method whose name could not be read" },
		[UNNAMED] = { "unnamed", "known only by its image or address, or not at all" },
	};
	struct counts counts = count(profile);

	op_buffer_text(out, "Samples, by why their stack ended:\n");
	for (int end = 0; end < OP_END_COUNT; end++)
		if (counts.ends[end] || end == OP_END_ROOT)
			add_share(out, profile, counts.ends[end], counts.all,
				  op_stack_end_name(end), op_stack_end_description(end));
	op_buffer_text(out, "Samples, by the code that was running:\n");
	for (int i = 0; i < CLASS_COUNT; i++)
		add_share(out, profile, counts.classes[i], counts.all, classes[i][0],
			  classes[i][1]);
}

static bool is_library(const struct op_profile *profile, const struct op_profile_sample *sample)
{
	static const char *const platform[] = { "Ljava/", "Ljavax/", "Ljdk/", "Lsun/" };
	const struct op_profile_function *function =
		&profile->functions.items[op_sample_function(profile, sample, false)];
	uint32_t executable =
		profile->processes.items[op_sample_process(profile, sample)].info.executable;
	enum op_code_origin origin =
		profile->symbols.items[op_sample_leaf(profile, sample)->symbol].origin;

	if (origin != OP_ORIGIN_JIT && origin != OP_ORIGIN_INTERPRETED)
		return function->image != executable && function->naming != OP_NAMED_BY_MARKER;
	for (size_t i = 0; i < OP_LENGTH(platform); i++)
		if (op_after_prefix(function->name, platform[i]))
			return true;
	return false;
}

struct hot_function {
	double count;
	double as_library;
};

static int hottest_first(const void *left, const void *right)
{
	return OP_COMPARE(((const struct hot_function *)right)->count,
			  ((const struct hot_function *)left)->count);
}

bool op_libraries_dominate(const struct op_profile *profile)
{
	op_auto(op_vector) OP_VECTOR(struct hot_function) functions = { 0 };
	struct hot_function top = { 0 };

	op_vector_extend(&functions, OP_MAX(profile->functions.count, TOP_FUNCTIONS));
	op_vector_each(sample, &profile->samples) {
		struct hot_function *function =
			&functions.items[op_sample_function(profile, sample, false)];

		function->count += op_sample_worth(profile, sample);
		if (profile->contexts.items[sample->context].end != OP_END_LEAF_ONLY &&
		    is_library(profile, sample))
			function->as_library += op_sample_worth(profile, sample);
	}
	op_vector_sort(&functions, hottest_first);
	for (size_t i = 0; i < TOP_FUNCTIONS; i++) {
		top.count += functions.items[i].count;
		top.as_library += functions.items[i].as_library;
	}
	return top.as_library > top.count / 2;
}
