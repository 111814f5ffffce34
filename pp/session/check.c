// opsession check: names what is damaged.
#include <stdio.h>

#include "libop/base/activity.h"
#include "libop/base/text.h"
#include "libop/session/layout.h"
#include "pp/inspect/verify.h"
#include "pp/session/subcommand.h"
#include "pp/sum/input.h"

static const struct poptOption options[] = { OP_SESSION_DIR_OPTION, POPT_TABLEEND };

static void print_line(const char *text)
{
	op_auto(op_buffer) struct op_buffer safe = { 0 };

	op_append_printable(&safe, text);
	puts(op_buffer_as_text(&safe));
}

static struct op_error *check(const char *word)
{
	op_auto(op_input) struct op_input input = { 0 };
	op_auto(op_strings) op_strings slices = { 0 };
	op_auto(op_strings) op_strings faults = { 0 };
	size_t files = 0;

	OP_TRY(op_input_resolve(&input, word, op_session_dir_option));
	OP_TRY(op_input_slices(&input, &slices));
	op_auto(op_activity) struct op_activity checking = { .what = "checking",
							     .total = slices.count };
	op_activity_begin(&checking);
	op_vector_each(slice, &slices) {
		files += op_verify_slice(*slice, &faults);
		checking.done++;
	}
	op_activity_cleanup(&checking);
	op_vector_each(fault, &faults)
		print_line(*fault);
	if (faults.count)
		return op_error_new("%s has %zu fault%s; %s", input.path, faults.count,
				    faults.count == 1 ? "" : "s",
				    op_session_lock_holder(input.session_dir) > 0 ?
					    "a recorder is running, so check again when it ends" :
					    "reports read what is whole");
	op_auto_free char *verdict = op_format("%s is whole: %zu files", input.path, files);
	print_line(verdict);
	return NULL;
}

static int run(const char *const *words)
{
	int status = *words ? 0 : op_cli_finish(check("session:" OP_CURRENT_SESSION));

	for (; *words; words++)
		status |= op_cli_finish(check(*words));
	return status;
}

const struct op_subcommand op_check_subcommand = {
	{ .name = "opsession check",
	  .arguments = "[OPTION...] [INPUT...]",
	  .summary = "Verify every checksum and reference, and name what is damaged.",
	  .epilogue = OP_INPUT_HELP,
	  .options = options },
	run
};
