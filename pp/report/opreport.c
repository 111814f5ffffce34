// opreport: where the samples fell, by application and image, by symbol or by stack.
#include <sys/ioctl.h>
#include <unistd.h>

#include "libop/base/text.h"
#include "pp/report/call_graph.h"
#include "pp/report/command.h"
#include "pp/report/flat.h"
#include "pp/report/header.h"
#include "pp/report/percent.h"
#include "pp/report/quality.h"
#include "pp/report/text_table.h"
#include "pp/report/tree.h"

enum { DEFAULT_ROWS = 50, FEWEST_ROWS = 20, ROWS_AROUND_TREE = 9 };

static int symbols;
static int call_graph;
static int tree;
static int inverted;
static int inlined;
static int long_filenames;
static int no_header;
static const char *output_file;

static const struct poptOption options[] = {
	{ "symbols", 'l', POPT_ARG_NONE, &symbols, 0, "list each function, not each image", NULL },
	{ "inline", 0, POPT_ARG_NONE, &inlined, 0,
	  "charge inlined functions, not those that hold their code", NULL },
	{ "callgraph", 'c', POPT_ARG_NONE, &call_graph, 0,
	  "list each function with its callers and callees", NULL },
	{ "tree", 0, POPT_ARG_NONE, &tree, 0, "show the call tree, pruned to fit a screen", NULL },
	{ "inverted", 0, POPT_ARG_NONE, &inverted, 0,
	  "show the tree from the running functions up to their callers", NULL },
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
	.epilogue = OP_SPECIFICATION_HELP,
	.options = options,
};

static void add_header(struct op_buffer *report, const struct op_report_input *input)
{
	op_auto(op_strings) op_strings lines = { 0 };

	op_header_lines(input->profile, &input->columns, &lines);
	op_vector_each(line, &lines)
		op_buffer_printf(report, "%s\n", *line);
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
					 input->has_threshold ? 0 : rows_on_screen() };

	op_report_input_tree(input, true, &calls);
	if (inverted)
		op_call_tree_invert(&calls);
	struct op_tree_pruning pruning =
		op_tree_table(&table, input->profile, &input->columns, &calls, &shape);
	op_text_listing(report, &table, !no_header);
	if (!pruning.hidden && !pruning.skipped)
		return;
	add_pruning(&note, pruning);
	if (no_header)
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
	op_call_graph_table(&table, input->profile, &input->columns, &arcs, view);
	op_text_blocks(report, &table, !no_header);
}

static void add_flat(struct op_buffer *report, const struct op_report_input *input,
		     const struct op_view_options *view)
{
	op_auto(op_table) struct op_table table = { 0 };

	if (symbols || inlined) {
		op_symbol_table(&table, input->profile, &input->columns, view);
		op_text_listing(report, &table, !no_header);
	} else {
		op_summary_table(&table, input->profile, &input->columns, view);
		op_text_summary(report, &table, !no_header);
	}
}

static struct op_error *run(const char *const *words)
{
	op_auto(op_report_input) struct op_report_input input = { 0 };
	op_auto(op_buffer) struct op_buffer report = { 0 };
	struct op_view_options view = { .full_paths = long_filenames, .inlined = inlined };
	bool as_tree = tree || inverted;
	bool flat = !as_tree && !call_graph;

	if (as_tree && call_graph)
		return op_error_new("--callgraph and --tree are different reports; give one");
	OP_TRY(op_report_input_load(&input, words,
				    (flat ? 0 : OP_LOAD_STACKS) |
					    (as_tree || inlined ? OP_LOAD_LINES : 0)));
	view.threshold = input.threshold;
	view.merge_libraries = input.merge & OP_MERGE_LIB;
	if (!no_header)
		add_header(&report, &input);
	if (input.statistics)
		op_append_statistics(&report, input.profile);
	if (as_tree)
		add_tree(&report, &input, &view);
	else if (call_graph)
		add_call_graph(&report, &input, &view);
	else
		add_flat(&report, &input, &view);
	OP_TRY(op_report_write(output_file, &report));
	if (flat && !no_header && op_libraries_dominate(input.profile))
		op_cli_say(
			"the top rows are library or kernel code; 'opreport --tree' shows what led there, and 'opreport --tree --inverted' who called each");
	return NULL;
}

int main(int argc, const char **argv)
{
	return op_cli_finish(run(op_cli_parse(&command, argc, argv)));
}
