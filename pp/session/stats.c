// opsession stats: how large, how trustworthy and how concentrated a profile is.
#include "libop/base/text.h"
#include "libop/base/units.h"
#include "libop/session/layout.h"
#include "pp/compare/comparison.h"
#include "pp/report/figures.h"
#include "pp/session/shared.h"

static const char *format_name;

static const struct poptOption options[] = { { "format", 0, POPT_ARG_STRING, &format_name, 0,
					       OP_TABLE_FORMATS, "FORMAT" },
					     OP_SELECTION_OPTIONS,
					     POPT_TABLEEND };

static const double covered[] = { 100, 50, 90, 99 };

static void add_fields(struct op_table *table, bool overlap)
{
	op_table_add_field(table, OP_FIELD_TEXT, "input", "input");
	op_table_add_field(table, OP_FIELD_TEXT, "event", "event");
	op_table_add_field(table, OP_FIELD_AMOUNT, "total", "total");
	op_table_add_field(table, OP_FIELD_TEXT, "unit", "unit");
	op_table_add_field(table, OP_FIELD_PERCENT, "named %", "named_percent");
	op_table_add_field(table, OP_FIELD_PERCENT, "whole %", "whole_percent");
	op_table_add_field(table, OP_FIELD_NUMBER, "functions", "functions");
	op_table_add_field(table, OP_FIELD_NUMBER, "for 50%", "functions_for_50");
	op_table_add_field(table, OP_FIELD_NUMBER, "for 90%", "functions_for_90");
	op_table_add_field(table, OP_FIELD_NUMBER, "for 99%", "functions_for_99");
	if (overlap)
		op_table_add_field(table, OP_FIELD_PERCENT, "overlap %", "overlap_percent");
}

// Gives the cell after those that it fills.
static union op_cell *add_totals(union op_cell *cell, const struct op_profile *profile,
				 uint32_t event)
{
	uint64_t all = 0;
	uint64_t named = 0;
	uint64_t whole = 0;

	op_vector_each(sample, &profile->samples) {
		const struct op_profile_context *context =
			&profile->contexts.items[sample->context];
		uint32_t function = op_sample_function(profile, sample, false);

		if (context->event != event)
			continue;
		op_weight_add(&all, sample->weight);
		if (profile->functions.items[function].naming == OP_NAMED)
			op_weight_add(&named, sample->weight);
		if (context->end == OP_END_ROOT)
			op_weight_add(&whole, sample->weight);
	}
	cell++->text = profile->events.items[event].info.name;
	cell++->amount = op_profile_amount(profile, event, all);
	cell++->text = op_unit_title(&profile->events.items[event].info);
	cell++->percent = op_percent(named, all);
	cell++->percent = op_percent(whole, all);
	return cell;
}

static void fill_table(struct op_table *table, struct op_report_input *const *inputs,
		       const uint32_t *events, const char *const *names, int count)
{
	op_auto(op_comparison) struct op_comparison comparison = { 0 };

	add_fields(table, count == OP_SIDES);
	op_comparison_pair_programs(&comparison, inputs[0]->profile, inputs[count - 1]->profile);
	for (int side = 0; side < count; side++) {
		op_auto(op_call_tree) struct op_call_tree tree = { 0 };

		op_report_input_tree(inputs[side], false, &tree);
		op_comparison_add(&comparison, side, inputs[side]->profile, &tree, events[side]);
	}
	for (int side = 0; side < count; side++) {
		union op_cell *cell = op_table_add_row(table, 0);

		cell->text = names[side];
		cell = add_totals(cell + 1, inputs[side]->profile, events[side]);
		for (size_t i = 0; i < OP_LENGTH(covered); i++)
			cell++->amount = op_comparison_cover(&comparison, side, covered[i]);
		if (count == OP_SIDES)
			cell->percent = op_comparison_overlap(&comparison);
	}
}

// A second word is an input unless it is a tag of the specification.
static bool is_tag(const char *word)
{
	for (const struct op_tag *tag = op_tags; tag->prefix; tag++)
		if (*tag->prefix && op_after_prefix(word, tag->prefix))
			return !op_after_prefix(word, "session:");
	return false;
}

static struct op_error *run_stats(const char *const *words)
{
	op_auto(op_report_input) struct op_report_input first = { 0 };
	op_auto(op_report_input) struct op_report_input second = { 0 };
	op_auto(op_table) struct op_table table = { 0 };
	op_auto(op_buffer) struct op_buffer out = { 0 };
	struct op_json json = { .out = &out };
	const char *names[OP_SIDES] = { "session:" OP_CURRENT_SESSION };
	enum op_table_format format;
	int count = 0;

	OP_TRY(op_table_format_parse(format_name, OP_TABLE_FORMATS, &format));
	while (count < OP_SIDES && *words && !is_tag(*words))
		names[count++] = *words++;
	OP_TRY(op_select_input(&first, names[0], words, OP_LOAD_STACKS));
	uint32_t events[OP_SIDES] = { first.default_event };
	if (count == OP_SIDES) {
		OP_TRY(op_select_input(&second, names[1], words, OP_LOAD_STACKS));
		OP_TRY(op_matching_event(&first, &second, &events[1]));
	}
	fill_table(&table, (struct op_report_input *[]){ &first, &second }, events, names,
		   OP_MAX(count, 1));
	if (format == OP_TABLE_JSON)
		op_table_begin_json(&json, "stats");
	op_table_render(&json, &table, format);
	return op_report_write(NULL, &out);
}

static int run(const char *const *words)
{
	return op_cli_finish(run_stats(words));
}

const struct op_subcommand op_stats_subcommand = {
	{ .name = "opsession stats",
	  .arguments = "[OPTION...] [INPUT [INPUT]] [SPECIFICATION]",
	  .summary = "Show totals, quality and concentration, and two inputs' overlap.",
	  .epilogue = OP_INPUT_HELP "\n\n" OP_SPECIFICATION_HELP,
	  .options = options },
	run
};
