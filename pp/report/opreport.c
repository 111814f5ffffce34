// opreport: where the samples fell, by application and image or by symbol.
#include "pp/report/command.h"
#include "pp/report/flat.h"
#include "pp/report/header.h"
#include "pp/report/percent.h"
#include "pp/report/text_table.h"

static int symbols;
static int long_filenames;
static int no_header;
static const char *threshold;
static const char *output_file;

static const struct poptOption options[] = {
	{ "symbols", 'l', POPT_ARG_NONE, &symbols, 0, "list each function, not each image", NULL },
	{ "threshold", 't', POPT_ARG_STRING, &threshold, 0, "hide rows below this percentage",
	  "PERCENT" },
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
	.summary = "Show where a recording's samples fell, by image or by function.",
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

static struct op_error *run(const char *const *words)
{
	op_auto(op_report_input) struct op_report_input input = { 0 };
	op_auto(op_buffer) struct op_buffer report = { 0 };
	op_auto(op_table) struct op_table table = { 0 };
	struct op_view_options view = { .full_paths = long_filenames };

	OP_TRY(op_parse_threshold(threshold, &view.threshold));
	OP_TRY(op_report_input_load(&input, words, 0));
	view.merge_libraries = input.merge & OP_MERGE_LIB;
	if (!no_header)
		add_header(&report, &input);
	if (symbols) {
		op_symbol_table(&table, input.profile, &input.columns, &view);
		op_text_listing(&report, &table, !no_header);
	} else {
		op_summary_table(&table, input.profile, &input.columns, &view);
		op_text_summary(&report, &table, !no_header);
	}
	return op_report_write(output_file, &report);
}

int main(int argc, const char **argv)
{
	return op_cli_finish(run(op_cli_parse(&command, argc, argv)));
}
