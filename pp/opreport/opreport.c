// opreport: where the samples fell, by application and image, by symbol or by stack.
#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "libop/base/text.h"
#include "libop/cli/meter.h"
#include "pp/command/command.h"
#include "pp/command/event_choice.h"
#include "pp/live/terminal.h"
#include "pp/opreport/xml_command.h"
#include "pp/report/call_graph.h"
#include "pp/report/calls.h"
#include "pp/report/data_table.h"
#include "pp/report/diff.h"
#include "pp/report/flat.h"
#include "pp/report/grouped.h"
#include "pp/report/header.h"
#include "pp/report/memory.h"
#include "pp/report/quality.h"
#include "pp/report/runtime_advice.h"
#include "pp/report/text_table.h"
#include "pp/report/tree.h"

enum { DEFAULT_ROWS = 50, FEWEST_ROWS = 20, ROWS_AROUND_TREE = 9 };

static int symbols;
static int details;
static int debug_info;
static int show_address;
static int accumulated;
static int global_percent;
static const char **sort_options;
static int reverse_sort;
static const char *format_name;
static enum op_table_format format;
static const char *group_word;
static const struct op_group_kind *group_kind;
static int xml;
static int memory;
static int traced_calls;
static int live;
static int call_graph;
static int tree;
static int inverted;
static int inlined;
static int long_filenames;
static int no_header;
static const char *output_file;

static const struct poptOption options[] = {
	{ "symbols", 'l', POPT_ARG_NONE, &symbols, 0, "list each function, not each image", NULL },
	{ "details", 'd', POPT_ARG_NONE, &details, 0,
	  "list each function with its sampled addresses", NULL },
	{ "inline", 0, POPT_ARG_NONE, &inlined, 0,
	  "charge inlined functions, not those that hold their code", NULL },
	{ "callgraph", 'c', POPT_ARG_NONE, &call_graph, 0,
	  "list each function with its callers and callees", NULL },
	{ "tree", 0, POPT_ARG_NONE, &tree, 0, "show the call tree, pruned to fit a screen", NULL },
	{ "inverted", 0, POPT_ARG_NONE, &inverted, 0,
	  "show the tree from the running functions up to their callers", NULL },
	{ "by", 0, POPT_ARG_STRING, &group_word, 0,
	  "list each cgroup, process, thread, state or class; with -l, its functions too",
	  "GROUP" },
	{ "memory", 0, POPT_ARG_NONE, &memory, 0,
	  "summarise the memory trace; with -d, its regions and threads too", NULL },
	{ "calls", 0, POPT_ARG_NONE, &traced_calls, 0,
	  "list traced functions with exact counts; with -d, threads and modules too", NULL },
	{ "live", 0, POPT_ARG_NONE, &live, 0,
	  "show the last seconds' top processes and functions, refreshed each second", NULL },
	{ "debug-info", 'g', POPT_ARG_NONE, &debug_info, 0, "add the source file and line", NULL },
	{ "show-address", 'w', POPT_ARG_NONE, &show_address, 0, "add the address", NULL },
	{ "accumulated", 'a', POPT_ARG_NONE, &accumulated, 0, "add running totals", NULL },
	{ "global-percent", '%', POPT_ARG_NONE, &global_percent, 0,
	  "give indented rows as shares of all samples", NULL },
	{ "sort", 's', POPT_ARG_ARGV, (void *)&sort_options, 0,
	  "sort by sample (default), image, app-name, symbol, debug or vma", "LIST" },
	{ "reverse-sort", 'r', POPT_ARG_NONE, &reverse_sort, 0, "reverse the order", NULL },
	{ "format", 0, POPT_ARG_STRING, &format_name, 0, "text (default), json or csv", "FORMAT" },
	{ "xml", 'X', POPT_ARG_NONE, &xml, 0, "write the functions in OProfile's XML schema",
	  NULL },
	{ "long-filenames", 'f', POPT_ARG_NONE, &long_filenames, 0, "show full paths", NULL },
	{ "no-header", 'n', POPT_ARG_NONE, &no_header, 0, "print the rows alone", NULL },
	{ "output-file", 'o', POPT_ARG_STRING, &output_file, 0, "write the report to a file",
	  "FILE" },
	OP_REPORT_OPTIONS,
	POPT_TABLEEND
};

static const struct op_command command = {
	.name = "opreport",
	.arguments = "[OPTION...] [PROFILE SPECIFICATION]",
	.summary = "Show where a recording's samples fell, by image, function or stack.",
	.epilogue = OP_SPECIFICATION_HELP "\n  { FIRST } { SECOND }  with -l, compare two profiles",
	.options = options,
};

static void add_header(struct op_buffer *report, const struct op_report_input *input)
{
	op_auto(op_strings) op_strings lines = { 0 };

	op_header_lines(input->profile, &input->columns, &lines);
	op_vector_each(line, &lines)
		op_buffer_printf(report, "%s\n", *line);
}

// Appends the table in the chosen format. `name` says in JSON which table it is.
static void add_table(struct op_buffer *report, const struct op_report_input *input,
		      struct op_table *table, const char *name,
		      void (*as_text)(struct op_buffer *, const struct op_table *, bool))
{
	if (format == OP_TABLE_JSON)
		op_json_report(report,
			       &(struct op_view){ table, input->profile, &input->columns, NULL },
			       name);
	else
		(format == OP_TABLE_CSV ? op_csv_table : as_text)(report, table, !no_header);
}

static size_t rows_on_screen(void)
{
	struct winsize size;

	if (output_file || ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) || !size.ws_row)
		return DEFAULT_ROWS;
	return OP_MAX(size.ws_row - ROWS_AROUND_TREE, FEWEST_ROWS);
}

static void add_pruning(struct op_buffer *text, struct op_tree_pruning pruning)
{
	op_buffer_text(text, "Left out: ");
	if (pruning.hidden)
		op_buffer_printf(text, "%zu row%s, by a threshold of %g%%%s", pruning.hidden,
				 pruning.hidden == 1 ? "" : "s", pruning.threshold,
				 pruning.skipped ? ", and " : "");
	if (pruning.skipped)
		op_buffer_printf(text, "%zu frames within chains", pruning.skipped);
	op_buffer_text(text, ". See more with -t PERCENT (0 for all) or --focus=REGEX.");
}

static void add_tree(struct op_buffer *report, struct op_report_input *input,
		     const struct op_view_options *view)
{
	op_auto(op_call_tree) struct op_call_tree calls = { 0 };
	op_auto(op_table) struct op_table table = { 0 };
	op_auto(op_buffer) struct op_buffer note = { 0 };
	struct op_tree_options shape = { *view, inverted,
					 input->has_threshold || format != OP_TABLE_TEXT ?
						 0 :
						 rows_on_screen() };

	op_report_warn_of_pairs(input);
	op_report_input_tree(input, true, &calls);
	if (inverted)
		op_call_tree_invert(&calls);
	struct op_tree_pruning pruning =
		op_tree_table(&table, input->profile, &input->columns, &calls, &shape);
	add_table(report, input, &table, inverted ? "inverted-tree" : "tree", op_text_listing);
	if (!pruning.hidden && !pruning.skipped)
		return;
	add_pruning(&note, pruning);
	if (no_header || format != OP_TABLE_TEXT)
		op_cli_say("%s", op_buffer_as_text(&note));
	else
		op_buffer_printf(report, "%s\n", op_buffer_as_text(&note));
}

static void add_call_graph(struct op_buffer *report, struct op_report_input *input,
			   const struct op_view_options *view)
{
	op_auto(op_call_tree) struct op_call_tree calls = { 0 };
	op_auto(op_arcs) struct op_arcs arcs = { .column_count = input->columns.list.count };
	op_auto(op_table) struct op_table table = { 0 };

	op_report_input_tree(input, view->inlined, &calls);
	op_arcs_add_stacks(&arcs, &calls, input->profile, &input->columns);
	// Only now, since building the tree adds a function for cut stacks.
	op_auto_free bool *functions = op_symbol_filter_match(&input->symbols, input->profile);
	struct op_view_options filtered = *view;

	filtered.functions = functions;
	op_call_graph_table(&table, input->profile, &input->columns, &arcs, &filtered);
	add_table(report, input, &table, "callgraph", op_text_blocks);
}

static void add_flat(struct op_buffer *report, const struct op_report_input *input,
		     const struct op_view_options *view)
{
	op_auto(op_table) struct op_table table = { 0 };

	if (symbols) {
		op_symbol_table(&table, input->profile, &input->columns, view);
		add_table(report, input, &table, details ? "details" : "symbols", op_text_details);
	} else {
		op_summary_table(&table, input->profile, &input->columns, view);
		add_table(report, input, &table, "summary", op_text_summary);
	}
}

static void add_groups(struct op_buffer *report, const struct op_report_input *input,
		       const struct op_view_options *view)
{
	op_auto(op_groups) struct op_groups groups = { 0 };
	op_auto(op_table) struct op_table table = { 0 };
	op_auto_free char *name = op_format("%sby-%s", symbols ? "symbols-" : "", group_kind->word);

	op_groups_split(&groups, input->profile, group_kind);
	op_group_table(&(struct op_view){ &table, input->profile, &input->columns, view }, &groups,
		       symbols);
	add_table(report, input, &table, name, op_text_outline);
}

static struct op_error *add_comparison(struct op_buffer *report,
				       const struct op_report_input *first,
				       const struct op_report_input *second,
				       const struct op_view_options *view)
{
	op_auto(op_table) struct op_table table = { 0 };

	OP_TRY(op_diff_table(&(struct op_view){ NULL, first->profile, &first->columns, view },
			     &(struct op_view){ &table, second->profile, &second->columns, view }));
	add_table(report, second, &table, "comparison", op_text_listing);
	return NULL;
}

static void add_statistics(struct op_buffer *report, const struct op_profile *profile)
{
	op_auto(op_buffer) struct op_buffer aside = { 0 };

	op_append_statistics(format == OP_TABLE_TEXT ? report : &aside, profile);
	op_meter_print(op_buffer_as_text(&aside));
}

static struct op_error *parse_grouping(bool comparing)
{
	if (!group_word)
		return NULL;
	if (comparing || tree || call_graph || details || show_address)
		return op_error_new(
			"--by does not go with -c, -d, -w, --tree or a comparison; select one group with cgroup:, tgid:, comm:, state: or class: instead");
	if (sort_options && !symbols)
		return op_error_new(
			"--sort orders the functions within each group; add --symbols (-l)");
	return op_group_kind_parse(group_word, &group_kind);
}

static struct op_error *check_options(bool comparing)
{
	const char *column = debug_info	  ? "--debug-info" :
			     show_address ? "--show-address" :
			     accumulated  ? "--accumulated" :
					    NULL;

	if (!!tree + !!call_graph + !!details > 1)
		return op_error_new(
			"--details, --callgraph and --tree are different reports; give one");
	if (comparing && (!symbols || tree || call_graph || details))
		return op_error_new(
			"only lists of functions can be compared; give -l, without -d, -c or --tree");
	if (tree && (column || sort_options || reverse_sort))
		return op_error_new("%s does not apply to a tree; use it with -l",
				    column ?: "sorting");
	if (!symbols && !tree && (column || op_report_filters_symbols()))
		return op_error_new("%s applies to functions; add --symbols (-l)",
				    column ?: "a symbol filter");
	if (global_percent && symbols && !group_kind && !details && !call_graph && !tree)
		return op_error_new(
			"--global-percent applies to indented rows, and -l has none; add -d or -c");
	return NULL;
}

static struct op_error *parse_view(struct op_view_options *view)
{
	op_auto(op_strings) op_strings keys = { 0 };

	*view = (struct op_view_options){ .full_paths = long_filenames,
					  .inlined = inlined,
					  .details = details,
					  .addresses = show_address || details,
					  .source_lines = debug_info,
					  .accumulated = accumulated,
					  .global_percent = global_percent,
					  .order.reversed = reverse_sort };
	op_cli_split_lists(sort_options, &keys);
	op_vector_each(key, &keys)
		OP_TRY(op_sort_parse(*key, &view->order));
	return NULL;
}

static struct op_error *load(struct op_report_input *input, const char *const *words,
			     const struct op_sort_order *order)
{
	unsigned detail = (tree || call_graph ? OP_LOAD_STACKS : 0) |
			  (details ? OP_LOAD_ADDRESSES : 0) |
			  (tree || inlined || debug_info ? OP_LOAD_LINES : 0);

	for (size_t i = 0; i < order->count; i++)
		detail |= order->keys[i] == OP_SORT_SOURCE ? OP_LOAD_LINES : 0;
	input->inlined = inlined || tree;
	input->keep_all_symbols = input->by_calls = call_graph;
	if (group_kind) {
		detail |= OP_LOAD_THREADS;
		input->merge = OP_MERGE_TGID | OP_MERGE_TID;
		input->label = group_kind->label;
	}
	return op_report_input_load(input, words, detail);
}

static struct op_error *run(const char *const *words)
{
	op_auto(op_spec_sides) struct op_spec_sides sides = { 0 };
	op_auto(op_report_input) struct op_report_input first = { 0 };
	op_auto(op_report_input) struct op_report_input input = { 0 };
	op_auto(op_buffer) struct op_buffer report = { 0 };
	struct op_view_options view;

	tree |= inverted;
	symbols |= details | call_graph | inlined;
	OP_TRY(op_spec_split(words, &sides));
	bool comparing = sides.first.count;
	OP_TRY(op_table_format_parse(format_name, OP_TABLE_FORMATS, &format));
	OP_TRY(parse_grouping(comparing));
	OP_TRY(check_options(comparing));
	OP_TRY(parse_view(&view));
	first.compared = input.compared = comparing;
	if (comparing)
		OP_TRY(load(&first, sides.first.items, &view.order));
	OP_TRY(load(&input, comparing ? sides.second.items : words, &view.order));
	view.threshold = input.threshold;
	view.merge_libraries = input.merge & OP_MERGE_LIB;
	if (!no_header && format == OP_TABLE_TEXT)
		add_header(&report, &input);
	if (input.statistics)
		add_statistics(&report, input.profile);
	if (comparing)
		OP_TRY(add_comparison(&report, &first, &input, &view));
	else if (tree)
		add_tree(&report, &input, &view);
	else if (call_graph)
		add_call_graph(&report, &input, &view);
	else if (group_kind)
		add_groups(&report, &input, &view);
	else
		add_flat(&report, &input, &view);
	OP_TRY(op_report_write(output_file, &report));
	if (!no_header && format == OP_TABLE_TEXT && op_wall_time_would_help(input.profile))
		op_cli_say(
			"the program was off the CPU for most of the time, which this report leaves out; 'operf --wall' shows where it waited");
	if (tree || call_graph || no_header || format != OP_TABLE_TEXT)
		return NULL;
	if (input.profile->traced.functions.count)
		op_cli_say(
			"these are self times; 'opreport --calls' shows the counts of calls too");
	else if (!input.hide_native && op_python_is_behind_interpreter(input.profile))
		op_cli_say(
			"the interpreter's rows hide the Python functions; 'opreport -l --hide-native' shows those");
	else if (op_libraries_dominate(input.profile))
		op_cli_say(
			"the top rows are library or kernel code; 'opreport --tree' shows what led there, and 'opreport --tree --inverted' who called each");
	return NULL;
}

static struct op_error *run_xml(const char *const *argv, const char *const *words)
{
	op_auto(op_spec_sides) struct op_spec_sides sides = { 0 };

	OP_TRY(op_spec_split(words, &sides));
	if (sides.first.count)
		return op_error_new("--xml cannot hold a comparison; use --format=json");
	if (accumulated || global_percent || tree || inverted || format_name || group_word)
		return op_error_new(
			"--xml does not go with --accumulated, --global-percent, --tree, --by or --format");
	if (sort_options || reverse_sort)
		op_cli_say("warning: --xml has an order of its own, so sorting is ignored");
	return op_xml_command_run(&(struct op_xml_request){ .command_line = argv,
							    .words = words,
							    .output_file = output_file,
							    .details = details,
							    .debug_info = debug_info,
							    .call_graph = call_graph,
							    .inlined = inlined });
}

static struct op_error *run_memory(const char *const *words)
{
	op_auto(op_spec_sides) struct op_spec_sides sides = { 0 };
	op_auto(op_report_input) struct op_report_input input = { 0 };
	op_auto(op_table) struct op_table table = { 0 };
	op_auto(op_buffer) struct op_buffer report = { 0 };

	OP_TRY(op_spec_split(words, &sides));
	if (sides.first.count || symbols || inlined || call_graph || tree || inverted || xml ||
	    group_word || debug_info || show_address || accumulated || global_percent ||
	    sort_options || reverse_sort)
		return op_error_new(
			"--memory is a report of its own, on one profile; it goes with -d, -f, -n, -o and --format");
	OP_TRY(op_table_format_parse(format_name, OP_TABLE_FORMATS, &format));
	OP_TRY(op_report_input_memory(&input, words));
	const struct op_memory_trace *trace = &input.profile->memory;
	op_memory_table(
		&table, input.profile,
		&(struct op_memory_view){ details, format == OP_TABLE_TEXT, long_filenames });
	if (!no_header && format == OP_TABLE_TEXT &&
	    op_range_is_set(input.profile->recording.range)) {
		op_auto_free char *range = op_describe_range(&input.profile->recording);

		op_buffer_printf(&report, "%s\n", range);
	}
	if (!no_header && format == OP_TABLE_TEXT)
		op_buffer_printf(&report, "Memory over %s, read every %s\n",
				 op_format_duration(trace->end - trace->start).text,
				 op_format_duration(trace->period).text);
	add_table(&report, &input, &table, "memory", op_text_fitted);
	return op_report_write(output_file, &report);
}

static struct op_error *run_calls(const char *const *words)
{
	op_auto(op_spec_sides) struct op_spec_sides sides = { 0 };
	op_auto(op_report_input) struct op_report_input input = { .merge = OP_MERGE_TGID |
									   OP_MERGE_TID |
									   OP_MERGE_CPU };
	op_auto(op_table) struct op_table table = { 0 };
	op_auto(op_buffer) struct op_buffer report = { 0 };
	struct op_view_options view;

	OP_TRY(op_spec_split(words, &sides));
	if (sides.first.count || memory || live || inlined || call_graph || tree || inverted ||
	    xml || group_word || accumulated || global_percent)
		return op_error_new(
			"--calls is a report of its own, on one profile; -c alone shows callers, and 'opsession diff' compares");
	OP_TRY(op_table_format_parse(format_name, OP_TABLE_FORMATS, &format));
	OP_TRY(parse_view(&view));
	OP_TRY(op_report_input_load(&input, words, 0));
	if (!input.profile->traced.functions.count)
		return op_error_new(
			"the recording has no traced calls; build with -finstrument-functions, and record with 'operf --trace COMMAND'");
	view.addresses = show_address;
	view.threshold = input.threshold;
	if (!no_header && format == OP_TABLE_TEXT)
		add_header(&report, &input);
	if (format == OP_TABLE_TEXT) {
		op_calls_text(&report, input.profile, &view, !no_header);
	} else {
		op_calls_table(&table, input.profile, &view);
		add_table(&report, &input, &table, "calls", op_text_fitted);
	}
	return op_report_write(output_file, &report);
}

static struct op_error *run_live(const char *const *words)
{
	if (memory || details || inlined || call_graph || tree || inverted || xml || group_word ||
	    debug_info || show_address || accumulated || global_percent || sort_options ||
	    reverse_sort || format_name || output_file || long_filenames || no_header)
		return op_error_new(
			"--live is a view of its own; it goes with --last, -D and a specification");
	return op_live_run(words);
}

int main(int argc, const char **argv)
{
	const char **words = op_cli_parse(&command, argc, argv);

	if (traced_calls)
		return op_cli_finish(run_calls(words));
	if (live)
		return op_cli_finish(run_live(words));
	if (memory)
		return op_cli_finish(run_memory(words));
	return op_cli_finish(xml ? run_xml(argv, words) : run(words));
}
