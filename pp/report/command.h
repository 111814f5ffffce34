// What the report commands share: their common options, and loading what those select.
// This belongs to the commands' own files, so it prints.
#pragma once

#include "libop/base/buffer.h"
#include "libop/cli/cli.h"
#include "pp/model/call_tree.h"
#include "pp/model/columns.h"
#include "pp/model/load.h"

#define OP_SPECIFICATION_HELP                                                          \
	"Profile specification:\n"                                                     \
	"  session:LIST    the sessions to read, by name or path (default: current)\n" \
	"  event:LIST      the events to keep, by name"

// --session-dir and the stack filters, for a command with no columns.
extern const struct poptOption op_selection_options[];
#define OP_SELECTION_OPTIONS                                                                 \
	{                                                                                    \
		NULL, 0, POPT_ARG_INCLUDE_TABLE, (void *)op_selection_options, 0, NULL, NULL \
	}

// Those and --merge. Put OP_REPORT_OPTIONS in a command's option table.
extern const struct poptOption op_report_options[];
#define OP_REPORT_OPTIONS                                                                 \
	{                                                                                 \
		NULL, 0, POPT_ARG_INCLUDE_TABLE, (void *)op_report_options, 0, NULL, NULL \
	}

struct op_report_input {
	struct op_profile *profile;
	struct op_columns columns;
	unsigned merge; // OP_MERGE_ flags
	uint32_t default_event; // for output that holds only one; the stack filters never change it
};

// Fills a zeroed `input` with what the options and the specification's `words` select. `detail`
// holds OP_LOAD_ flags. It says on stderr which directory it chose, and warns there of damage,
// loss and the recording's notices. No samples is an error. Call the clean-up either way.
OP_CHECK struct op_error *op_report_input_load(struct op_report_input *input,
					       const char *const *words, unsigned detail);
// The same, without the columns.
OP_CHECK struct op_error *op_report_input_select(struct op_report_input *input,
						 const char *const *words, unsigned detail);
// Fills a zeroed tree as the options ask. It needs OP_LOAD_STACKS, and for `inlined` OP_LOAD_LINES.
void op_report_input_tree(struct op_report_input *input, bool inlined, struct op_call_tree *tree);
void op_report_input_cleanup(struct op_report_input *input);

// Writes a finished report to the file, or with no path to stdout. A regular file ends up whole
// or unchanged. A closed pipe is not an error.
OP_CHECK struct op_error *op_report_write(const char *path, const struct op_buffer *report);
