// opsession merge and scale.
#include <malloc.h>

#include "pp/command/command.h"
#include "pp/library/opscope.h"
#include "pp/model/save.h"
#include "pp/session/cut.h"
#include "pp/session/subcommand.h"
#include "pp/sum/sum.h"

typedef OP_VECTOR(struct opscope_weight) weight_list;

static const char *output;
static const char *weights_option;
static int normalize;

#define OUTPUT_OPTION                                                 \
	{                                                             \
		"output-directory", 'o', POPT_ARG_STRING, &output, 0, \
			"make this new session directory", "DIR"      \
	}

static const struct poptOption merge_options[] = {
	OUTPUT_OPTION,
	{ "weights", 0, POPT_ARG_STRING, &weights_option, 0,
	  "multiply the inputs by these, such as 1,0.5,2/3", "LIST" },
	{ "normalize", 0, POPT_ARG_NONE, &normalize, 0, "give each input the same total first",
	  NULL },
	OP_RANGE_OPTIONS,
	OP_SESSION_DIR_OPTION,
	POPT_TABLEEND
};

static const struct poptOption scale_options[] = { OUTPUT_OPTION,
						   { "weight", 0, POPT_ARG_STRING, &weights_option,
						     0, "multiply by this, such as 3, 0.25 or 1/3",
						     "WEIGHT" },
						   OP_SESSION_DIR_OPTION,
						   POPT_TABLEEND };

static struct op_error *parse_weights(size_t inputs, weight_list *weights)
{
	op_auto_free char *list = weights_option ? op_strdup(weights_option) : NULL;
	char *rest = list;

	for (char *item; (item = strsep(&rest, ","));) {
		struct op_fraction weight;

		OP_TRY(op_weight_parse(item, &weight));
		op_vector_push(weights,
			       (struct opscope_weight){ weight.numerator, weight.denominator });
	}
	if (list && weights->count != inputs)
		return op_error_new("%zu weight%s for %zu input%s; give one for each",
				    weights->count, weights->count == 1 ? "" : "s", inputs,
				    inputs == 1 ? "" : "s");
	return NULL;
}

static struct op_error *cut(const char *const *inputs)
{
	op_auto(op_spec) struct op_spec spec = { 0 };
	op_auto(op_strings) op_strings warnings = { 0 };

	if (weights_option || normalize)
		return op_error_new(
			"a range keeps samples as they are; cut it out first, then merge the result with weights");
	OP_TRY(op_range_options_apply(&spec));
	OP_TRY(op_cut_sessions(
		&(struct op_cut_request){ inputs, op_session_dir_option, &spec, output },
		&warnings));
	op_vector_each(warning, &warnings)
		op_cli_say("warning: %s", *warning);
	return NULL;
}

static struct op_error *merge(const char *const *inputs)
{
	struct opscope_options options = { .size = sizeof(options),
					   .session_dir = op_session_dir_option,
					   .flags = normalize ? OPSCOPE_NORMALIZE : 0 };
	op_auto(op_vector) weight_list weights = { 0 };
	struct opscope_profile *sum;
	size_t count = 0;

	while (inputs[count])
		count++;
	if (!output || !*output)
		return op_error_new("give the new session directory with -o DIR");
	if (op_range_options_given())
		return cut(inputs);
	OP_TRY(parse_weights(count, &weights));
	OP_TRY(op_profile_check_destination(output));
	struct opscope_error *error =
		opscope_merge_inputs(inputs, weights.items, count, &options, &sum);
	for (size_t i = 0; !error && opscope_warning(sum, i); i++)
		op_cli_say("warning: %s", opscope_warning(sum, i));
	error = error ?: opscope_write(sum, output);
	opscope_free(sum);
	struct op_error *failure = error ? op_error_new("%s", opscope_error_message(error)) : NULL;
	opscope_error_free(error);
	return failure;
}

static int run_merge(const char *const *arguments)
{
	// Each input reuses the last one's memory, which spares faulting it in again.
	mallopt(M_MMAP_THRESHOLD, 32 << 20);
	mallopt(M_TRIM_THRESHOLD, 256 << 20);
	mallopt(M_TOP_PAD, 64 << 20);
	return op_cli_finish(merge(arguments));
}

static int run_scale(const char *const *arguments)
{
	if (!weights_option || !arguments[0] || arguments[1])
		return op_cli_finish(
			op_error_new("give --weight and one input; see 'opsession scale --help'"));
	return run_merge(arguments);
}

const struct op_subcommand op_merge_subcommand = {
	.command = { .name = "opsession merge",
		     .arguments = "[OPTION...] -o DIR INPUT...",
		     .summary = "Add sessions together, with weights, or cut out a range of time.",
		     .epilogue = OP_INPUT_HELP,
		     .options = merge_options },
	.run = run_merge,
};

const struct op_subcommand op_scale_subcommand = {
	.command = { .name = "opsession scale",
		     .arguments = "[OPTION...] -o DIR --weight=WEIGHT INPUT",
		     .summary = "Multiply a session by a weight.",
		     .epilogue = OP_INPUT_HELP,
		     .options = scale_options },
	.run = run_scale,
};
