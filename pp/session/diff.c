// opsession diff: what changed between two profiles, and whether noise could explain it.
#include <inttypes.h>
#include <math.h>

#include "libop/base/text.h"
#include "pp/compare/comparison.h"
#include "pp/export/folded.h"
#include "pp/model/build.h"
#include "pp/model/metrics.h"
#include "pp/report/amount.h"
#include "pp/report/figures.h"
#include "pp/session/shared.h"

enum { REGRESSION_STATUS = 3 };
#define FORMATS "text, json, csv or folded"

static const char *format_name;
static const char *output_file;
static const char *fail_above;
static const char *reference_name;
static int normalize;
static int inlined;

static const struct poptOption options[] = {
	{ "format", 0, POPT_ARG_STRING, &format_name, 0, FORMATS, "FORMAT" },
	{ "output-file", 'o', POPT_ARG_STRING, &output_file, 0,
	  "write to a file, not to standard output", "FILE" },
	{ "fail-above", 0, POPT_ARG_STRING, &fail_above, 0,
	  "exit 3 if a marked figure grew by more than this", "PERCENT" },
	{ "normalize", 0, POPT_ARG_NONE, &normalize, 0,
	  "compare shares: scale AFTER to the total of BEFORE", NULL },
	{ "relative-to", 0, POPT_ARG_STRING, &reference_name, 0,
	  "scale AFTER so that this function's total is unchanged", "FUNCTION" },
	{ "inline", 0, POPT_ARG_NONE, &inlined, 0, "give inlined functions rows of their own",
	  NULL },
	OP_THRESHOLD_OPTIONS,
	OP_SELECTION_OPTIONS,
	POPT_TABLEEND
};

struct diff {
	struct op_report_input inputs[OP_SIDES];
	struct op_call_tree trees[OP_SIDES];
	uint32_t events[OP_SIDES];
	struct op_comparison comparison;
	double unit; // the weight that is shown as 1
	enum op_unit shown_unit;
	struct op_buffer out;
};

static void diff_cleanup(struct diff *diff)
{
	for (int side = 0; side < OP_SIDES; side++) {
		op_report_input_cleanup(&diff->inputs[side]);
		op_call_tree_cleanup(&diff->trees[side]);
	}
	op_comparison_cleanup(&diff->comparison);
	op_buffer_cleanup(&diff->out);
}

static struct op_event_info *event_of(const struct diff *diff, int side)
{
	return &diff->inputs[side].profile->events.items[diff->events[side]].info;
}

// Samples are a unit only if they weigh the same on both sides.
static void choose_unit(struct diff *diff)
{
	struct op_event_info *before = event_of(diff, OP_BEFORE);
	struct op_event_info *after = event_of(diff, OP_AFTER);

	diff->unit = (double)before->period;
	diff->shown_unit = op_event_metric(before) ? before->unit : OP_UNIT_COUNT;
	if (before->flags & after->flags & OP_EVENT_SAMPLED && before->period &&
	    before->period == after->period)
		return;
	before->flags &= ~OP_EVENT_SAMPLED;
	after->flags &= ~OP_EVENT_SAMPLED;
	diff->unit = 1;
}

static struct op_error *load(struct diff *diff, const char *const *words, bool with_inlined)
{
	op_auto(op_spec_sides) struct op_spec_sides sides = { 0 };

	if (!words[0] || !words[1] || op_equal(words[0], "{"))
		return op_error_new("give two inputs, as in 'opsession diff previous current'");
	const char *names[] = { words[0], op_equal(words[1], "{") ? words[0] : words[1] };
	words += op_equal(words[1], "{") ? 1 : 2;
	OP_TRY(op_spec_split(words, &sides));
	const char *const *own[] = { sides.first.items ?: words, sides.second.items ?: words };
	for (int side = 0; side < OP_SIDES; side++) {
		OP_TRY(op_select_input(&diff->inputs[side], names[side], own[side],
				       OP_LOAD_STACKS | (with_inlined ? OP_LOAD_LINES : 0)));
		op_report_input_tree(&diff->inputs[side], with_inlined, &diff->trees[side]);
	}
	diff->events[OP_BEFORE] = diff->inputs[OP_BEFORE].default_event;
	return op_matching_event(&diff->inputs[OP_BEFORE], &diff->inputs[OP_AFTER],
				 &diff->events[OP_AFTER]);
}

static struct op_error *compare(struct diff *diff)
{
	struct op_comparison *comparison = &diff->comparison;
	const struct op_change *reference = normalize ? &comparison->whole : NULL;

	op_comparison_pair_programs(comparison, diff->inputs[OP_BEFORE].profile,
				    diff->inputs[OP_AFTER].profile);
	if (comparison->renamed[OP_AFTER])
		op_cli_say("taking %s for another build of %s", comparison->renamed[OP_AFTER],
			   comparison->renamed[OP_BEFORE]);
	for (int side = 0; side < OP_SIDES; side++) {
		op_comparison_add(comparison, side, diff->inputs[side].profile, &diff->trees[side],
				  diff->events[side]);
		if (comparison->whole.sides[side].weight <= 0)
			return op_error_new("the %s input has no %s left to compare; select more",
					    side ? "second" : "first", event_of(diff, side)->name);
	}
	if ((event_of(diff, OP_BEFORE)->flags ^ event_of(diff, OP_AFTER)->flags) & OP_EVENT_STACKS)
		op_cli_say("warning: only one input has stacks, so only self figures compare");
	if (reference_name)
		OP_TRY(op_error_context(op_comparison_find(comparison, reference_name, &reference),
					"--relative-to"));
	op_comparison_judge(comparison, reference);
	choose_unit(diff);
	return NULL;
}

static uint64_t amount_of(const struct diff *diff, const struct op_change *change, int side)
{
	return op_weight_round(change->sides[side].weight / diff->unit);
}

static const char *verdict_of(const struct op_change *change)
{
	return !change->significant ? "" : op_change_percent(change) > 0 ? "up" : "down";
}

static bool is_shown(const struct diff *diff, const struct op_compared_function *function)
{
	for (int side = 0; side < OP_SIDES; side++)
		if (100 * function->measures[OP_TOTAL].sides[side].weight >=
		    diff->inputs[side].threshold * diff->comparison.whole.sides[side].weight)
			return true;
	return false;
}

static union op_cell *fill_change(const struct diff *diff, union op_cell *cell,
				  const struct op_change *change)
{
	cell++->amount = amount_of(diff, change, OP_BEFORE);
	cell++->amount = amount_of(diff, change, OP_AFTER);
	cell++->percent = op_change_percent(change);
	cell++->text = verdict_of(change);
	return cell;
}

static void fill_table(const struct diff *diff, struct op_table *table)
{
	static const struct op_field call_fields[] = {
		{ .kind = OP_FIELD_AMOUNT, .title = "calls before", .key = "calls_before" },
		{ .kind = OP_FIELD_AMOUNT, .title = "after", .key = "calls_after" },
		{ .kind = OP_FIELD_CHANGE, .title = "change %", .key = "calls_change_percent" },
		{ .kind = OP_FIELD_TEXT, .title = "mark", .key = "calls_mark" },
	};
	static const struct op_field fields[] = {
		{ .kind = OP_FIELD_AMOUNT, .title = "self before", .key = "self_before" },
		{ .kind = OP_FIELD_AMOUNT, .title = "after", .key = "self_after" },
		{ .kind = OP_FIELD_CHANGE, .title = "change %", .key = "self_change_percent" },
		{ .kind = OP_FIELD_TEXT, .title = "mark", .key = "self_mark" },
		{ .kind = OP_FIELD_AMOUNT, .title = "total before", .key = "total_before" },
		{ .kind = OP_FIELD_AMOUNT, .title = "after", .key = "total_after" },
		{ .kind = OP_FIELD_CHANGE, .title = "change %", .key = "total_change_percent" },
		{ .kind = OP_FIELD_TEXT, .title = "mark", .key = "total_mark" },
		{ .kind = OP_FIELD_IMAGE, .title = "image name", .key = "image" },
		{ .kind = OP_FIELD_SYMBOL, .title = "symbol name", .key = "symbol" },
	};

	for (size_t i = 0; diff->comparison.traced && i < OP_LENGTH(call_fields); i++)
		op_vector_push(&table->fields, call_fields[i]);
	for (size_t i = 0; i < OP_LENGTH(fields); i++) {
		op_vector_push(&table->fields, fields[i]);
		op_vector_last(&table->fields).unit = diff->shown_unit;
	}
	op_vector_each(function, &diff->comparison.functions) {
		if (!is_shown(diff, function))
			continue;
		union op_cell *cell = op_table_add_row(table, 0);
		if (diff->comparison.traced)
			cell = fill_change(diff, cell, &function->calls);
		for (int i = 0; i < OP_MEASURES; i++)
			cell = fill_change(diff, cell, &function->measures[i]);
		cell++->text = function->image;
		cell->text = function->name;
	}
}

static void add_text_heading(struct diff *diff)
{
	const struct op_change *whole = &diff->comparison.whole;
	const struct op_event_info *event = event_of(diff, OP_BEFORE);

	op_append_printable(&diff->out, event->name);
	if (diff->shown_unit == OP_UNIT_COUNT)
		op_buffer_printf(&diff->out, ", in %s", op_unit_title(event));
	op_buffer_printf(&diff->out, ": %s before, %s after (%+.2f%%, %s)\n",
			 op_format_amount(diff->shown_unit, amount_of(diff, whole, OP_BEFORE)).text,
			 op_format_amount(diff->shown_unit, amount_of(diff, whole, OP_AFTER)).text,
			 op_change_percent(whole),
			 whole->significant				      ? verdict_of(whole) :
			 diff->comparison.traced || diff->comparison.untested ? "not tested" :
										"within noise");
	if (normalize || reference_name)
		op_buffer_printf(&diff->out, "The figures after are multiplied by %.6g.\n",
				 diff->comparison.scale);
	else
		op_buffer_text(&diff->out, "If the runs did different amounts of work, add "
					   "--relative-to=FUNCTION or --normalize.\n");
	if (diff->comparison.traced)
		op_buffer_text(
			&diff->out,
			"Calls are exact and never scaled, and every change in them is marked.\nTimes vary from run to run, and are not marked.\n");
	else if (diff->comparison.untested)
		op_buffer_text(
			&diff->out,
			"Nothing is marked: waits vary in length, so the test for sampling noise does not apply.\n");
	else
		op_buffer_printf(
			&diff->out,
			"Marked changes exceed sampling noise (binomial test, %g%% false alarms "
			"over all functions).\nThe test cannot see run-to-run variation.\n",
			100 * OP_FALSE_ALARM_RATE);
}

static void add_json_heading(const struct diff *diff, struct op_json *json)
{
	const struct op_change *whole = &diff->comparison.whole;

	op_table_begin_json(json, "diff");
	op_json_string(op_json_key(json, "event"), event_of(diff, OP_BEFORE)->name);
	op_json_string(op_json_key(json, "unit"), op_unit_title(event_of(diff, OP_BEFORE)));
	op_json_key(json, "false_alarm_rate");
	if (diff->comparison.untested)
		op_json_null(json);
	else
		op_json_double(json, OP_FALSE_ALARM_RATE);
	op_json_double(op_json_key(json, "scale"), diff->comparison.scale);
	op_json_unsigned(op_json_key(json, "before"), amount_of(diff, whole, OP_BEFORE));
	op_json_unsigned(op_json_key(json, "after"), amount_of(diff, whole, OP_AFTER));
	op_json_double(op_json_key(json, "change_percent"), op_change_percent(whole));
	op_json_string(op_json_key(json, "mark"), whole->significant ? verdict_of(whole) : NULL);
}

static void write_table(struct diff *diff, enum op_table_format format)
{
	op_auto(op_table) struct op_table table = { 0 };
	struct op_json json = { .out = &diff->out };

	fill_table(diff, &table);
	if (format == OP_TABLE_TEXT)
		add_text_heading(diff);
	if (format == OP_TABLE_JSON)
		add_json_heading(diff, &json);
	op_table_render(&json, &table, format);
}

// Stacks begin with their process's name, which must agree for two builds to line up.
static void rename_processes(const struct diff *diff, int side)
{
	struct op_profile *profile = diff->inputs[side].profile;
	const char *const *renamed = diff->comparison.renamed;

	op_each_id(id, &profile->processes)
		if (renamed[side] &&
		    op_equal(op_application_name(profile, id, false), renamed[side]))
			profile->processes.items[id].info.comm = renamed[OP_BEFORE];
}

static void write_folded(struct diff *diff)
{
	op_auto(op_intern) struct op_intern stacks = { 0 };
	op_auto(op_vector) op_u64_vector amounts = { 0 };

	for (int side = 0; side < OP_SIDES; side++) {
		op_auto(op_buffer) struct op_buffer text = { 0 };

		rename_processes(diff, side);
		op_write_folded(&text, &(struct op_export){ .profile = diff->inputs[side].profile,
							    .tree = &diff->trees[side],
							    .event = diff->events[side] });
		const char *line = op_buffer_as_text(&text);
		diff->out.failed |= text.failed;
		for (const char *end; (end = strchr(line, '\n')); line = end + 1) {
			const char *gap = memrchr(line, ' ', end - line);
			size_t first =
				(size_t)(op_intern_add(&stacks, line, gap - line) - 1) * OP_SIDES;

			op_vector_extend(&amounts, first + OP_SIDES);
			amounts.items[first + side] = strtoull(gap, NULL, 10);
		}
	}
	for (size_t i = 0; i < amounts.count; i += OP_SIDES)
		op_buffer_printf(
			&diff->out, "%s %" PRIu64 " %" PRIu64 "\n",
			(const char *)op_intern_get(&stacks, i / OP_SIDES + 1), amounts.items[i],
			op_weight_round((double)amounts.items[i + 1] * diff->comparison.scale));
}

static bool report_growth(const struct op_change *change, const char *name, double limit)
{
	double percent = op_change_percent(change);

	if (!change->significant || percent <= limit)
		return false;
	if (isinf(percent))
		op_cli_say("regression: %s is new", name);
	else
		op_cli_say("regression: %s grew by %.1f%%", name, percent);
	return true;
}

// Names the most telling one.
static bool report_regression(const struct diff *diff, double limit)
{
	op_vector_each(function, &diff->comparison.functions)
		if (is_shown(diff, function) &&
		    report_growth(&function->calls, function->name, limit))
			return true;
	op_vector_each(function, &diff->comparison.functions)
		for (int i = 0; i < OP_MEASURES && is_shown(diff, function); i++)
			if (report_growth(&function->measures[i], function->name, limit))
				return true;
	return report_growth(&diff->comparison.whole, "the whole profile", limit);
}

static struct op_error *parse_limit(double *limit)
{
	char *end;

	*limit = strtod(fail_above, &end);
	if (end != fail_above && (!*end || op_equal(end, "%")) && *limit >= 0 && isfinite(*limit))
		return NULL;
	return op_error_new("--fail-above takes a percentage of 0 or more, not '%s'", fail_above);
}

static struct op_error *run_diff(const char *const *words, bool *regressed)
{
	op_auto(diff) struct diff diff = { 0 };
	bool folded = format_name && op_equal(format_name, "folded");
	enum op_table_format format;
	double limit = 0;

	OP_TRY(op_table_format_parse(folded ? NULL : format_name, FORMATS, &format));
	if (fail_above)
		OP_TRY(parse_limit(&limit));
	if (normalize && reference_name)
		return op_error_new("--normalize and --relative-to both set the scale; give one");
	OP_TRY(load(&diff, words, inlined || folded));
	OP_TRY(compare(&diff));
	if (fail_above && diff.comparison.untested)
		return op_error_new(
			"--fail-above needs the test for sampling noise, which does not apply to %s; set a limit of your own on the figures of --format=json",
			event_of(&diff, OP_BEFORE)->name);
	if (folded)
		write_folded(&diff);
	else
		write_table(&diff, format);
	OP_TRY(op_report_write(output_file, &diff.out));
	*regressed = fail_above && report_regression(&diff, limit);
	return NULL;
}

static int run(const char *const *words)
{
	bool regressed = false;

	return op_cli_finish(run_diff(words, &regressed)) ?: regressed ? REGRESSION_STATUS : 0;
}

const struct op_subcommand op_diff_subcommand = {
	{ .name = "opsession diff",
	  .arguments = "[OPTION...] BEFORE [AFTER] [SPECIFICATION] [{ BEFORE'S } { AFTER'S }]",
	  .summary = "Compare two inputs by function, and mark what exceeds sampling noise.",
	  .epilogue = OP_INPUT_HELP "\n\n" OP_SPECIFICATION_HELP,
	  .options = options },
	run
};
