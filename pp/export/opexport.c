// opexport: a recording's stacks, in a format that other tools read.
#include "libop/base/clock.h"
#include "libop/base/text.h"
#include "pp/command/command.h"
#include "pp/export/destination.h"
#include "pp/export/format.h"
#include "pp/export/llvm_sample.h"
#include "pp/viewer/page.h"

static const char *format_name;
static const char *output_file;
static int threads;
static int no_source;

static const struct poptOption options[] = {
	{ "format", 0, POPT_ARG_STRING, &format_name, 0,
	  "html, folded, pprof, llvm-sample, speedscope, firefox or svg (default: as the output "
	  "file's extension says, else folded)",
	  "FORMAT" },
	{ "output-file", 'o', POPT_ARG_STRING, &output_file, 0,
	  "write to a file, not to standard output", "FILE" },
	{ "threads", 0, POPT_ARG_NONE, &threads, 0, "put the thread's name before each stack",
	  NULL },
	{ "no-source", 0, POPT_ARG_NONE, &no_source, 0,
	  "leave source and assembly out of an html page", NULL },
	OP_SELECTION_OPTIONS,
	POPT_TABLEEND
};

static const struct op_command command = {
	.name = "opexport",
	.arguments = "[OPTION...] [PROFILE SPECIFICATION]",
	.summary = "Write a recording's stacks in a format that other tools read.",
	.epilogue = OP_SPECIFICATION_HELP,
	.options = options,
};

static void announce_choice(const struct op_profile *profile, uint32_t event)
{
	op_vector_each(sample, &profile->samples) {
		uint32_t other = profile->contexts.items[sample->context].event;

		if (other != event) {
			op_cli_say(
				"the format holds one event, so this is %s alone; choose another "
				"as in event:%s",
				profile->events.items[event].info.name,
				profile->events.items[other].info.name);
			return;
		}
	}
}

static struct op_error *choose_binary(struct op_export *export)
{
	bool others;

	OP_TRY(op_llvm_sample_binary(export->profile, export->event, &export->image, &others));
	if (others)
		op_cli_say("the format holds one binary, so this is %s alone; choose another with "
			   "image:NAME or lib-image:NAME",
			   export->profile->images.items[export->image].name);
	return NULL;
}

// What one side of a page is made from.
struct side {
	struct op_report_input input;
	struct op_call_tree tree;
	struct op_buffer label;
	char *target;
};

static void side_cleanup(struct side *side)
{
	op_call_tree_cleanup(&side->tree);
	op_report_input_cleanup(&side->input);
	op_buffer_cleanup(&side->label);
	free(side->target);
}

static struct op_error *add_side(struct op_page *page, struct side *side, const char *const *words)
{
	struct op_report_input *input = &side->input;

	input->time_step = OP_MILLISECOND;
	input->call_sites = true;
	input->may_be_empty = true;
	input->every_event = true;
	OP_TRY(op_report_input_select(
		input, words, OP_LOAD_STACKS | OP_LOAD_LINES | OP_LOAD_THREADS | OP_LOAD_MEMORY));
	if (output_file)
		OP_TRY(op_export_destination(output_file, input->session_dir, input->profile,
					     &side->target));
	if (!input->profile->samples.count)
		op_cli_say("warning: the recording has no samples");
	op_report_warn_of_pairs(input);
	op_report_input_tree(input, true, &side->tree);
	op_append_command(&side->label, words);
	page->search =
		(struct op_image_search){ *input->root ? input->root : NULL, &input->image_path };
	page->sides[page->side_count++] =
		(struct op_page_side){ side->label.size ? op_buffer_as_text(&side->label) :
							  "current",
				       input->profile, &side->tree, input->default_event };
	return NULL;
}

static struct op_error *write_page(const char *const *words)
{
	op_auto(op_spec_sides) struct op_spec_sides sides = { 0 };
	op_auto(side) struct side first = { 0 };
	op_auto(side) struct side last = { 0 };
	op_auto(op_buffer) struct op_buffer out = { 0 };
	struct op_page page = { .limits = OP_PAGE_LIMITS,
				.listings = !no_source,
				.warn = op_cli_warn };

	OP_TRY(op_spec_split(words, &sides));
	first.input.compared = last.input.compared = sides.first.count;
	if (sides.first.count)
		OP_TRY(add_side(&page, &first, sides.first.items));
	OP_TRY(add_side(&page, &last, sides.first.count ? sides.second.items : words));
	op_page_write(&out, &page);
	return op_report_write(last.target, &out);
}

static struct op_error *run(const char *const *words)
{
	op_auto(op_report_input) struct op_report_input input = { 0 };
	op_auto(op_call_tree) struct op_call_tree tree = { 0 };
	op_auto(op_buffer) struct op_buffer out = { 0 };
	op_auto_free char *target = NULL;
	const struct op_export_format *format;

	OP_TRY(op_export_format_find(format_name, output_file, &format));
	if (format->needs & OP_EXPORT_PAGE)
		return write_page(words);
	bool whole = format->needs & OP_EXPORT_WHOLE;
	bool timeline = format->needs & OP_EXPORT_TIMELINE;
	input.time_step = timeline ? OP_MICROSECOND : 0;
	input.every_event = whole;
	input.call_sites = format->needs & OP_EXPORT_SITES;
	OP_TRY(op_report_input_select(
		&input, words,
		OP_LOAD_STACKS | OP_LOAD_LINES |
			(threads || timeline || whole ? OP_LOAD_THREADS : 0)));
	if (output_file)
		OP_TRY(op_export_destination(output_file, input.session_dir, input.profile,
					     &target));
	op_report_warn_of_pairs(&input);
	op_report_input_tree(&input, true, &tree);
	struct op_export export = { input.profile, &tree, input.default_event, threads, 0 };
	if (!whole)
		announce_choice(input.profile, export.event);
	if (format->needs & OP_EXPORT_BINARY)
		OP_TRY(choose_binary(&export));
	format->write(&out, &export);
	return op_report_write(target, &out);
}

int main(int argc, const char **argv)
{
	return op_cli_finish(run(op_cli_parse(&command, argc, argv)));
}
