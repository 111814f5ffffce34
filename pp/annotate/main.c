#include "libop/base/file.h"
#include "pp/annotate/assembly_listing.h"
#include "pp/annotate/source_listing.h"
#include "pp/report/command.h"

static int source;
static int assembly;
static const char **search_dirs;

static const struct poptOption options[] = {
	{ "source", 's', POPT_ARG_NONE, &source, 0, "show the samples of each source line", NULL },
	{ "assembly", 'a', POPT_ARG_NONE, &assembly, 0, "show the samples of each instruction",
	  NULL },
	{ "search-dirs", 'd', POPT_ARG_ARGV, (void *)&search_dirs, 0,
	  "look for sources below these directories", "LIST" },
	OP_REPORT_OPTIONS,
	POPT_TABLEEND
};

static const struct op_command command = {
	.name = "opannotate",
	.arguments = "(-s | -a) [OPTION...] [PROFILE SPECIFICATION]",
	.summary = "Print source code or assembly with the samples of each line.",
	.epilogue = OP_SPECIFICATION_HELP,
	.options = options,
};

static struct op_error *check_directories(const op_strings *directories)
{
	op_vector_each(directory, directories) {
		op_auto_close int fd = -1;

		OP_TRY(op_error_context(op_open_directory(AT_FDCWD, *directory, &fd),
					"--search-dirs"));
	}
	return NULL;
}

static struct op_error *run(const char *const *command_line, const char *const *words)
{
	op_auto(op_report_input) struct op_report_input input = { 0 };
	op_auto(op_strings) op_strings directories = { 0 };

	if (source == assembly)
		return op_error_new("give one of --source (-s) and --assembly (-a)");
	op_cli_split_lists(search_dirs, &directories);
	op_cli_warn(check_directories(&directories));
	OP_TRY(op_report_input_load(&input, words, source ? OP_LOAD_LINES : OP_LOAD_ADDRESSES));

	op_auto(op_listing) struct op_listing listing = { .profile = input.profile,
							  .columns = &input.columns,
							  .command_line = command_line,
							  .out = stdout,
							  .warn = op_cli_warn };

	op_listing_prepare(&listing);
	return source ? op_list_source(&listing, &directories) : op_list_assembly(&listing);
}

int main(int argc, const char **argv)
{
	return op_cli_finish(run(argv, op_cli_parse(&command, argc, argv)));
}
