#include "pp/model/selection.h"

#include "libop/base/text.h"
#include "pp/model/call_tree.h"
#include "pp/model/function_names.h"
#include "pp/model/metrics.h"

static void keep_executables(const struct op_profile *profile, op_profile_samples *samples)
{
	size_t kept = 0;

	op_vector_each(sample, samples)
		if (op_symbol_image(profile, op_sample_leaf(profile, sample)->symbol) ==
		    profile->processes.items[op_sample_process(profile, sample)].info.executable)
			samples->items[kept++] = *sample;
	samples->count = kept;
}

void op_select_executables(struct op_profile *profile)
{
	keep_executables(profile, &profile->samples);
	keep_executables(profile, &profile->calls);
}

struct op_error *op_select_labelled(struct op_profile *profile, const char *key)
{
	size_t kept = 0;

	op_vector_each(sample, &profile->samples)
		if (*op_context_label(profile, &profile->contexts.items[sample->context], key))
			profile->samples.items[kept++] = *sample;
	profile->samples.count = kept;
	return kept ? NULL : op_label_is_missing(key);
}

static bool is_listed(struct op_function_names *names, uint32_t function, const op_strings *list)
{
	op_vector_each(name, list)
		if (op_equal(*name, names->profile->functions.items[function].name) ||
		    op_equal(*name, op_function_names_get(names, function, OP_NAME_LONG)) ||
		    op_equal(*name, op_function_names_get(names, function, OP_NAME_SHORT)))
			return true;
	return false;
}

bool *op_symbol_filter_match(const struct op_symbol_filter *filter,
			     const struct op_profile *profile)
{
	op_auto(op_function_names) struct op_function_names names = { .profile = profile };
	bool *passed = op_alloc(profile->functions.count, sizeof(*passed));

	for (uint32_t id = 1; id < profile->functions.count; id++)
		passed[id] =
			(!filter->included.count || is_listed(&names, id, &filter->included)) &&
			!is_listed(&names, id, &filter->excluded);
	return passed;
}

void op_symbol_filter_cleanup(struct op_symbol_filter *filter)
{
	op_strings_cleanup(&filter->included);
	op_strings_cleanup(&filter->excluded);
}

void op_select_functions(struct op_profile *profile, const bool *passed, bool inlined)
{
	size_t kept = 0;

	op_vector_each(sample, &profile->samples)
		if (passed[op_sample_function(profile, sample, inlined)])
			profile->samples.items[kept++] = *sample;
	profile->samples.count = kept;
}

struct op_error *op_stack_filter_add(struct op_stack_filter *filter, const char *pattern,
				     bool ignore)
{
	op_auto_free struct op_frame_pattern *added = op_new(struct op_frame_pattern);
	char reason[128];

	if (!*pattern)
		return op_error_new(
			"an empty pattern would match every frame; give part of a name");
	int code = regcomp(&added->regex, pattern, REG_EXTENDED | REG_NOSUB);
	if (code) {
		regerror(code, &added->regex, reason, sizeof(reason));
		return op_error_new("'%s' is not a regular expression (%s); put \\ before a "
				    "character that stands for itself",
				    pattern, reason);
	}
	added->ignore = ignore;
	op_vector_push(&filter->patterns, op_take(&added));
	return NULL;
}

void op_stack_filter_cleanup(struct op_stack_filter *filter)
{
	op_vector_each(pattern, &filter->patterns) {
		regfree(&(*pattern)->regex);
		free(*pattern);
	}
	op_vector_cleanup(&filter->patterns);
}

static bool matches(const regex_t *regex, const char *name)
{
	return !regexec(regex, name, 0, NULL, 0);
}

// For each of the profile's nodes, whether its stack has a matching frame. The caller frees it.
static bool *match_stacks(struct op_function_names *names, const regex_t *regex)
{
	const struct op_profile *profile = names->profile;
	op_auto_free bool *functions = op_alloc(profile->functions.count, sizeof(*functions));
	op_auto_free bool *lines = op_alloc(profile->lines.count, sizeof(*lines));
	bool *nodes = op_alloc(profile->nodes.count, sizeof(*nodes));

	op_each_id(id, &profile->functions)
		functions[id] = matches(regex, op_function_names_get(names, id, OP_NAME_SHORT)) ||
				matches(regex, op_function_names_get(names, id, OP_NAME_LONG));
	op_each_id(id, &profile->lines)
		lines[id] = functions[profile->lines.items[id].function] ||
			    lines[profile->lines.items[id].caller];
	op_each_id(id, &profile->nodes) {
		const struct op_profile_node *node = &profile->nodes.items[id];
		const struct op_profile_location *place = &profile->locations.items[node->location];

		nodes[id] = nodes[node->parent] || lines[place->line] ||
			    functions[profile->symbols.items[place->symbol].function];
	}
	return nodes;
}

static void apply(struct op_profile *profile, struct op_function_names *names,
		  const struct op_frame_pattern *pattern)
{
	op_auto_free bool *nodes = match_stacks(names, &pattern->regex);
	bool matches_cut = matches(&pattern->regex, OP_CUT_FRAME);
	size_t kept = 0;

	op_vector_each(sample, &profile->samples) {
		bool cut = op_stack_is_cut(profile->contexts.items[sample->context].end);

		if ((nodes[sample->node] || (cut && matches_cut)) != pattern->ignore)
			profile->samples.items[kept++] = *sample;
		else
			profile->filtered += op_sample_worth(profile, sample);
	}
	profile->samples.count = kept;
}

void op_select_stacks(struct op_profile *profile, const struct op_stack_filter *filter)
{
	op_auto(op_function_names) struct op_function_names names = { .profile = profile };

	op_vector_each(pattern, &filter->patterns)
		apply(profile, &names, *pattern);
}

uint32_t op_default_event(const struct op_profile *profile)
{
	uint64_t best = UINT64_MAX;

	op_vector_each(sample, &profile->samples) {
		uint32_t event = profile->contexts.items[sample->context].event;
		bool cpu = profile->events.items[event].info.flags & OP_EVENT_SAMPLED;

		best = OP_MIN(best, op_pair(!cpu, event));
	}
	return profile->samples.count ? (uint32_t)best : 0;
}
