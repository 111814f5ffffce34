// What the report commands share: their common options, and loading what those select.
// This belongs to the commands' own files, so it prints.
#pragma once

#include "libop/base/buffer.h"
#include "libop/cli/cli.h"
#include "pp/command/range_options.h"
#include "pp/model/call_tree.h"
#include "pp/model/columns.h"
#include "pp/model/load.h"
#include "pp/model/selection.h"

#define OP_SPECIFICATION_HELP                                                              \
	"Profile specification (a sample must match every tag, and one item of a list):\n" \
	"  archive:DIR           read what oparchive wrote there\n"                        \
	"  session:LIST          sessions, by name or path (default: current)\n"           \
	"  session-exclude:LIST  sessions to leave out\n"                                  \
	"  from:TIME, to:TIME    a range of time, as for --from and --to\n"                \
	"  image:GLOBS           the application\n"                                        \
	"  lib-image:GLOBS       the binary that holds the sampled code\n"                 \
	"  image-exclude:GLOBS   neither of those\n"                                       \
	"  GLOB                  either of those\n"                                        \
	"  comm:GLOBS            the name of the process or of the thread\n"               \
	"  cgroup:GLOBS          the cgroup's path, container id or systemd unit\n"        \
	"  state:LIST            wall time that was running, runnable, sleeping or io\n"   \
	"  class:GLOBS           the class that was allocated or locked\n"                 \
	"  event:LIST, count:LIST, unit-mask:LIST, cpu:LIST, tgid:LIST, tid:LIST"

#define OP_INCLUDE_OPTIONS(table)                                               \
	{                                                                       \
		NULL, 0, POPT_ARG_INCLUDE_TABLE, (void *)(table), 0, NULL, NULL \
	}

// Put the macros that a command needs in its option table.
extern const struct poptOption op_session_options[];
extern const struct poptOption op_dependent_options[];
extern const struct poptOption op_threshold_options[];
extern const struct poptOption op_selection_options[];
extern const struct poptOption op_report_options[];
// --from, --to and --last.
#define OP_RANGE_OPTIONS OP_INCLUDE_OPTIONS(op_range_options)
// Those, with --session-dir, -p, -R and -V.
#define OP_SESSION_OPTIONS OP_INCLUDE_OPTIONS(op_session_options)
// -x.
#define OP_DEPENDENT_OPTIONS OP_INCLUDE_OPTIONS(op_dependent_options)
// -t.
#define OP_THRESHOLD_OPTIONS OP_INCLUDE_OPTIONS(op_threshold_options)
// The session options, -x, -D and the stack filters, for a command with no columns.
#define OP_SELECTION_OPTIONS OP_INCLUDE_OPTIONS(op_selection_options)
// All of those, with -m, -i and -e.
#define OP_REPORT_OPTIONS OP_INCLUDE_OPTIONS(op_report_options)

struct op_report_input {
	// The command may set these before loading.
	bool inlined; // -i and -e look at the innermost inlined function
	bool no_columns; // the command splits the samples itself, along any number of axes
	bool stacks_optional; // no warning if OP_LOAD_STACKS finds none
	bool may_be_empty; // a recording with no samples is not an error
	bool keep_all_symbols; // -i and -e remove no samples, and the command applies `symbols`
	bool every_event; // wall, alloc and lock stay beside the CPU's events, even without event:
	bool idle; // idle threads are not folded; --idle and tid: set this too
	bool compared; // it is one side of a comparison, so names must not depend on it
	const char *label; // if not NULL, only samples with a label of this key are kept
	bool by_calls; // see op_traced_weigh_by_calls()
	uint64_t time_step; // as in struct op_load_options
	bool call_sites; // the `sites` option of op_report_input_tree()
	char *session; // the one to read, in a `session_dir` that the command sets too; owned

	struct op_profile *profile; // its names follow -D, and -x, -i and -e have been applied
	struct op_columns columns;
	unsigned merge; // OP_MERGE_ flags
	uint32_t default_event; // for output that holds only one; the stack filters never change it

	struct op_spec spec;
	char *session_dir; // absolute; for archive:DIR, DIR/var/lib/oprofile
	char *root; // -R or the archive: absolute, or "" for none, to put before a recorded path
	op_strings image_path; // -p
	struct op_symbol_filter symbols; // -i and -e
	bool exclude_dependent; // -x
	bool hide_native; // --hide-native
	bool statistics; // -V stats
	bool has_threshold;
	double threshold; // -t, in percent, which the command applies
};

// --session-dir, or NULL.
const char *op_report_session_dir_option(void);
// Whether -i or -e was given.
bool op_report_filters_symbols(void);

// Fills a zeroed `input` with what the options and the specification's `words` select. `detail`
// holds OP_LOAD_ flags. It says on stderr which directory it chose, and warns there of damage,
// loss and the recording's notices. No samples is an error. Call the clean-up either way.
OP_CHECK struct op_error *op_report_input_load(struct op_report_input *input,
					       const char *const *words, unsigned detail);
// The same, without the columns.
OP_CHECK struct op_error *op_report_input_select(struct op_report_input *input,
						 const char *const *words, unsigned detail);
// The same for the memory trace alone. It needs no samples, and no trace is an error.
OP_CHECK struct op_error *op_report_input_memory(struct op_report_input *input,
						 const char *const *words);
// Only parses the options and the specification, for a view that reads the samples itself.
OP_CHECK struct op_error *op_report_input_live(struct op_report_input *input,
					       const char *const *words,
					       enum op_demangle_mode *demangling);
// Fills a zeroed tree as the options ask. It needs OP_LOAD_STACKS, and for `inlined` OP_LOAD_LINES.
void op_report_input_tree(struct op_report_input *input, bool inlined, struct op_call_tree *tree);
// For what shows whole stacks: warns if the recording has call arcs in their place.
void op_report_warn_of_pairs(const struct op_report_input *input);
void op_report_input_cleanup(struct op_report_input *input);

// Writes a finished report to the file, or with no path to stdout. A regular file ends up whole
// or unchanged. A closed pipe is not an error.
OP_CHECK struct op_error *op_report_write(const char *path, const struct op_buffer *report);
