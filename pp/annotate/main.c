#include "libop/base/text.h"
#include "libop/cli/meter.h"
#include "pp/annotate/assembly_listing.h"
#include "pp/annotate/source_listing.h"
#include "pp/command/command.h"

static int source;
static int assembly;
static const char *output_dir;
static const char **search_dirs;
static const char **base_dirs;
static const char **included_files;
static const char **excluded_files;
static const char **objdump_params;
static const char *colour = "auto";

static const struct poptOption options[] = {
	{ "source", 's', POPT_ARG_NONE, &source, 0, "show the samples of each source line", NULL },
	{ "assembly", 'a', POPT_ARG_NONE, &assembly, 0,
	  "show the samples of each instruction; with -s, between the source lines", NULL },
	{ "output-dir", 'o', POPT_ARG_STRING, (void *)&output_dir, 0,
	  "write each source file below this directory", "DIR" },
	{ "search-dirs", 'd', POPT_ARG_ARGV, (void *)&search_dirs, 0,
	  "look for sources in these directories and source jars", "LIST" },
	{ "base-dirs", 'b', POPT_ARG_ARGV, (void *)&base_dirs, 0,
	  "remove these prefixes from paths before searching", "LIST" },
	{ "include-file", 0, POPT_ARG_ARGV, (void *)&included_files, 0,
	  "show only the files that match these globs", "LIST" },
	{ "exclude-file", 0, POPT_ARG_ARGV, (void *)&excluded_files, 0,
	  "leave out the files that match these globs", "LIST" },
	{ "objdump-params", 0, POPT_ARG_ARGV, (void *)&objdump_params, 0,
	  "objdump's -M, -C, -l, -S and --show-raw-insn", "OPTIONS" },
	{ "color", 0, POPT_ARG_STRING, (void *)&colour, 0,
	  "mark hot lines: auto (on a terminal), always or never", "WHEN" },
	OP_REPORT_OPTIONS,
	POPT_TABLEEND
};

static const struct op_command command = {
	.name = "opannotate",
	.arguments = "[-s] [-a] [OPTION...] [PROFILE SPECIFICATION]",
	.summary = "Print source code or assembly with the samples of each line.",
	.epilogue = OP_SPECIFICATION_HELP,
	.options = options,
};

// What the options ask for.
struct request {
	struct op_listing listing;
	struct op_source_listing_options files;
	struct op_objdump_params params;
};

static void request_cleanup(struct request *request)
{
	op_strings_cleanup(&request->listing.places.roots);
	op_strings_cleanup(&request->listing.places.bases);
	op_strings_cleanup(&request->files.included);
	op_strings_cleanup(&request->files.excluded);
	op_objdump_params_cleanup(&request->params);
}

// Where both streams go to one pipe, a half-written line must not precede the warning.
static void warn_between_lines(struct op_error *warning)
{
	fflush(stdout);
	op_cli_warn(warning);
}

static struct op_error *check_combination(void)
{
	if (!source && !assembly)
		return op_error_new("give --source (-s), --assembly (-a) or both");
	if (assembly && output_dir)
		return op_error_new(
			"--output-dir is for source alone; redirect assembly to a file");
	if (output_dir && !*output_dir)
		return op_error_new("--output-dir needs the name of a directory");
	if (assembly && (included_files || excluded_files))
		return op_error_new("--include-file and --exclude-file are for source alone; "
				    "select assembly with --include-symbols");
	if (objdump_params && !assembly)
		return op_error_new("--objdump-params needs --assembly");
	if (base_dirs && !search_dirs)
		return op_error_new(
			"--base-dirs needs --search-dirs, to say where the sources are");
	return NULL;
}

static struct op_error *choose_colour(bool *wanted)
{
	if (op_equal(colour, "auto"))
		*wanted = isatty(STDOUT_FILENO) && !*(getenv("NO_COLOR") ?: "") &&
			  !op_equal(getenv("TERM") ?: "", "dumb");
	else if (op_equal(colour, "always"))
		*wanted = true;
	else if (!op_equal(colour, "never"))
		return op_error_new("--color takes auto, always or never, not '%s'", colour);
	return NULL;
}

static struct op_error *read_options(struct request *request)
{
	OP_TRY(check_combination());
	OP_TRY(choose_colour(&request->listing.colour));
	request->files.output_dir = output_dir;
	op_cli_split_lists(search_dirs, &request->listing.places.roots);
	op_cli_split_lists(base_dirs, &request->listing.places.bases);
	op_cli_split_lists(included_files, &request->files.included);
	op_cli_split_lists(excluded_files, &request->files.excluded);
	request->params.source = source;
	for (const char **text = objdump_params; text && *text; text++)
		OP_TRY(op_error_context(op_objdump_params_parse(&request->params, *text),
					"--objdump-params"));
	op_vector_each(word, &request->params.ignored)
		op_cli_obsolete(*word, "of objdump's options, only -M, -C, -l, -S, --inlines "
				       "and --show-raw-insn have an effect");
	return NULL;
}

static struct op_error *run(const char *const *command_line, const char *const *words)
{
	op_auto(op_report_input) struct op_report_input input = { .stacks_optional = true,
								  .keep_all_symbols = true };
	op_auto(request) struct request request = {
		.listing = { .command_line = command_line, .out = stdout },
	};

	OP_TRY(read_options(&request));
	OP_TRY(op_report_input_load(&input, words,
				    (request.params.source ? OP_LOAD_LINES : OP_LOAD_ADDRESSES) |
					    (assembly ? OP_LOAD_STACKS : 0)));

	// The other functions' samples stay in the profile, since their stacks name the callees.
	op_auto_free bool *functions =
		op_report_filters_symbols() ?
			op_symbol_filter_match(&input.symbols, input.profile) :
			NULL;
	op_auto(op_annotation) struct op_annotation annotation = {
		.profile = input.profile,
		.columns = &input.columns,
		.functions = functions,
		.search = { *input.root ? input.root : NULL, &input.image_path },
		.warn = warn_between_lines,
	};

	op_annotation_prepare(&annotation);
	request.listing.annotation = &annotation;
	request.listing.places.system_root = annotation.search.root;
	request.listing.threshold = input.threshold;
	if (isatty(STDOUT_FILENO) && !output_dir)
		op_meter_phase(NULL);
	return assembly ? op_list_assembly(&request.listing, &request.params) :
			  op_list_source(&request.listing, &request.files);
}

int main(int argc, const char **argv)
{
	return op_cli_finish(run(argv, op_cli_parse(&command, argc, argv)));
}
