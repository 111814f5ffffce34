#include "pp/opreport/xml_command.h"

#include "pp/opreport/xml_report.h"

// The caller frees it.
static char *join(const char *const *words, size_t count, const char *separator)
{
	op_auto(op_buffer) struct op_buffer text = { 0 };

	for (size_t i = 0; i < count; i++)
		op_buffer_printf(&text, "%s%s", i ? separator : "", words[i]);
	return op_strdup(op_buffer_as_text(&text));
}

static char *join_list(const op_strings *list)
{
	return join((const char *const *)list->items, list->count, ",");
}

static char *join_words(const char *const *words, const char *separator)
{
	size_t count = 0;

	while (words[count])
		count++;
	return join(words, count, separator);
}

static char *merge_list(unsigned merge)
{
	// In the order of the OP_MERGE_ flags.
	static const char *const names[] = { "cpu", "tid", "tgid", "unitmask", "lib" };
	const char *merged[OP_LENGTH(names)] = { NULL };
	size_t count = 0;

	for (size_t i = 0; i < OP_LENGTH(names); i++)
		if (merge & 1U << i)
			merged[count++] = names[i];
	return join(merged, count, ",");
}

static struct op_error *render(struct op_buffer *out, const struct op_report_input *input,
			       const struct op_xml_request *request,
			       const struct op_call_tree *calls)
{
	op_auto_free char *arguments = join_words(request->command_line + 1, " ");
	op_auto_free char *title = op_format("opreport %s ", arguments);
	op_auto_free char *session = join_words(request->words, ",");
	// An archive adds a directory of its own, last.
	op_auto_free char *image_path =
		join((const char *const *)input->image_path.items,
		     input->image_path.count - input->spec.archive.count, ",");
	op_auto_free char *merge = merge_list(input->merge);
	op_auto_free char *excluded = join_list(&input->symbols.excluded);
	op_auto_free char *included = join_list(&input->symbols.included);
	op_auto_free bool *functions = op_symbol_filter_match(&input->symbols, input->profile);
	const struct op_property settings[] = {
		{ "session", session },
		{ "debuginfo", request->debug_info ? "true" : "" },
		{ "details", request->details ? "true" : "" },
		{ "imagepath", image_path },
		{ "merge", merge },
		{ "excludedependent", input->exclude_dependent ? "true" : "" },
		{ "excludesymbols", excluded },
		{ "includesymbols", included },
	};
	const struct op_xml_options options = {
		.shape = { input->merge, request->details, request->inlined, calls },
		.debug_info = request->debug_info,
		.threshold = input->threshold,
		.functions = functions,
		.title = title,
		.settings = settings,
		.setting_count = OP_LENGTH(settings),
		.search = { *input->root ? input->root : NULL, &input->image_path },
		.warn = op_cli_warn,
	};

	return op_xml_report(out, input->profile, &options);
}

struct op_error *op_xml_command_run(const struct op_xml_request *request)
{
	op_auto(op_report_input) struct op_report_input input = { .inlined = request->inlined,
								  .keep_all_symbols =
									  request->call_graph,
								  .no_columns = true };
	op_auto(op_call_tree) struct op_call_tree calls = { 0 };
	op_auto(op_buffer) struct op_buffer out = { 0 };

	if (request->details && (request->call_graph || request->inlined))
		return op_error_new("--xml cannot show --details with --callgraph or --inline");
	input.by_calls = request->call_graph;
	OP_TRY(op_report_input_load(
		&input, request->words,
		(request->call_graph ? OP_LOAD_STACKS : 0) |
			(request->details ? OP_LOAD_ADDRESSES : 0) |
			(request->debug_info || request->inlined ? OP_LOAD_LINES : 0)));
	if (request->call_graph)
		op_report_input_tree(&input, request->inlined, &calls);
	OP_TRY(render(&out, &input, request, request->call_graph ? &calls : NULL));
	return op_report_write(request->output_file, &out);
}
