// opgprof: one binary's samples and calls, as a gmon.out for GNU gprof.
#include "libop/image/locate.h"
#include "pp/command/command.h"
#include "pp/gprof/convert.h"

static const char *output_file = "gmon.out";

static const struct poptOption options[] = { { "output-filename", 'o', POPT_ARG_STRING,
					       &output_file, 0,
					       "the file to write (default: gmon.out)", "FILE" },
					     OP_THRESHOLD_OPTIONS,
					     OP_SESSION_OPTIONS,
					     POPT_TABLEEND };

static const struct op_command command = {
	.name = "opgprof",
	.arguments = "[OPTION...] [PROFILE SPECIFICATION]",
	.summary = "Write one binary's samples and calls as a gmon.out for GNU gprof.",
	.epilogue = OP_SPECIFICATION_HELP,
	.options = options,
};

static struct op_error *choose_event(struct op_report_input *input, uint32_t *event)
{
	const struct op_columns *columns = &input->columns;
	unsigned merge = 0;

	OP_TRY(op_merge_parse("all", &merge));
	OP_TRY(op_columns_split(&input->columns, input->profile, merge));
	*event = columns->list.items[0].event;
	const struct op_event_info *info = &input->profile->events.items[*event].info;

	if (columns->list.count > 1)
		return op_error_new("gprof takes one event at a time; choose one, as in event:%s",
				    info->name);
	if (!(info->flags & (OP_EVENT_SAMPLED | OP_EVENT_TRACED)))
		return op_error_new("%s is not counted in samples; use 'opreport -c'", info->name);
	return NULL;
}

// The binary decides how wide the file's addresses are, and gprof cannot do without it.
static struct op_error *examine_binary(const struct op_report_input *input,
				       struct op_gprof_input *gprof)
{
	const struct op_image_info *image = &input->profile->images.items[gprof->image].info;
	struct op_image_search search = { *input->root ? input->root : NULL, &input->image_path };
	op_auto(op_elf) struct op_elf *elf = NULL;

	if (op_image_is_module(image))
		return op_error_new("gprof cannot read a kernel module; use 'opreport -c'");
	OP_TRY(op_locate_image(image, &search, &elf, &gprof->shift));
	gprof->address_size = op_elf_is_64_bit(elf) ? 8 : 4;
	return NULL;
}

static struct op_error *run(const char *const *words)
{
	op_auto(op_report_input) struct op_report_input input = { 0 };
	op_auto(op_call_tree) struct op_call_tree calls = { 0 };
	op_auto(op_arcs) struct op_arcs arcs = { .column_count = 1 };
	op_auto(op_buffer) struct op_buffer out = { 0 };

	OP_TRY(op_report_input_select(&input, words, OP_LOAD_STACKS | OP_LOAD_ADDRESSES));
	struct op_gprof_input gprof = { .profile = input.profile,
					.arcs = &arcs,
					.threshold = input.threshold };

	OP_TRY(choose_event(&input, &gprof.event));
	OP_TRY(op_gprof_choose_image(input.profile, &gprof.image));
	OP_TRY(examine_binary(&input, &gprof));
	op_report_input_tree(&input, false, &calls);
	op_arcs_add_stacks(&arcs, &calls, input.profile, &input.columns);
	op_gprof_write(&out, &gprof);
	return op_report_write(output_file, &out);
}

int main(int argc, const char **argv)
{
	return op_cli_finish(run(op_cli_parse(&command, argc, argv)));
}
