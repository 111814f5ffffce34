#include "pp/command/command.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>

#include "libop/base/file.h"
#include "libop/base/text.h"
#include "libop/cli/meter.h"
#include "libop/session/layout.h"
#include "pp/command/event_choice.h"
#include "pp/command/warnings.h"
#include "pp/model/idle.h"
#include "pp/model/metrics.h"
#include "pp/model/native_hiding.h"
#include "pp/report/percent.h"

static const char *session_dir_option;
static const char **image_path_options;
static const char *root_option;
static const char **verbose_options;
static int exclude_dependent;
static const char *threshold_option;
static const char *demangle_option;
static const char **merge_options;
static const char **include_options;
static const char **exclude_options;
static const char **focus_options;
static const char **ignore_options;
static int collapse_recursion;
static int hide_native;
static int show_idle;

const struct poptOption op_session_options[] = {
	{ "session-dir", 0, POPT_ARG_STRING, &session_dir_option, 0,
	  "where the sessions are (default: $" OP_SESSION_DIR_VARIABLE ", ./" OP_LOCAL_SESSION_DIR
	  " or " OP_DAEMON_SESSION_DIR ")",
	  "DIR" },
	{ "image-path", 'p', POPT_ARG_ARGV, (void *)&image_path_options, 0,
	  "search below these directories for binaries that have moved", "LIST" },
	{ "root", 'R', POPT_ARG_STRING, &root_option, 0,
	  "look for the recorded paths under this directory", "DIR" },
	{ "verbose", 'V', POPT_ARG_ARGV, (void *)&verbose_options, 0,
	  "stats: have opreport say why stacks ended, and how much code has a name", "LIST" },
	OP_RANGE_OPTIONS,
	POPT_TABLEEND
};

const struct poptOption op_dependent_options[] = {
	{ "exclude-dependent", 'x', POPT_ARG_NONE, &exclude_dependent, 0,
	  "drop the samples in libraries, the kernel and generated code", NULL },
	POPT_TABLEEND
};

const struct poptOption op_threshold_options[] = {
	{ "threshold", 't', POPT_ARG_STRING, &threshold_option, 0,
	  "hide what is below this percentage", "PERCENT" },
	POPT_TABLEEND
};

const struct poptOption op_selection_options[] = {
	{ "demangle", 'D', POPT_ARG_STRING, &demangle_option, 0,
	  "none, normal (default), or smart to shorten C++ library names", "MODE" },
	{ "focus", 0, POPT_ARG_ARGV, (void *)&focus_options, 0,
	  "keep only the stacks that have a matching frame", "REGEX" },
	{ "ignore", 0, POPT_ARG_ARGV, (void *)&ignore_options, 0,
	  "drop the stacks that have a matching frame", "REGEX" },
	{ "collapse-recursion", 0, POPT_ARG_NONE, &collapse_recursion, 0,
	  "show frames that repeat in a stack once", NULL },
	{ "hide-native", 0, POPT_ARG_NONE, &hide_native, 0,
	  "charge native code to the Python, Java or other such function that called it", NULL },
	{ "idle", 0, POPT_ARG_NONE, &show_idle, 0,
	  "in wall time, keep apart the threads that only waited", NULL },
	OP_DEPENDENT_OPTIONS,
	OP_SESSION_OPTIONS,
	POPT_TABLEEND
};

const struct poptOption op_report_options[] = {
	{ "merge", 'm', POPT_ARG_ARGV, &merge_options, 0,
	  "add together what differs by cpu, tid, tgid, unitmask, lib or all", "LIST" },
	{ "include-symbols", 'i', POPT_ARG_ARGV, (void *)&include_options, 0,
	  "keep only the functions with these names", "LIST" },
	{ "exclude-symbols", 'e', POPT_ARG_ARGV, (void *)&exclude_options, 0,
	  "drop the functions with these names", "LIST" },
	OP_THRESHOLD_OPTIONS,
	OP_SELECTION_OPTIONS,
	POPT_TABLEEND
};

const char *op_report_session_dir_option(void)
{
	return session_dir_option;
}

bool op_report_filters_symbols(void)
{
	return include_options || exclude_options;
}

static struct op_error *parse_merge(unsigned *merge)
{
	op_auto(op_strings) op_strings words = { 0 };

	op_cli_split_lists(merge_options, &words);
	op_vector_each(word, &words) {
		if (exclude_dependent && op_equal(*word, "lib"))
			return op_error_new("--exclude-dependent drops the libraries that "
					    "--merge=lib would add up; give one");
		OP_TRY(op_merge_parse(*word, merge));
	}
	return NULL;
}

// These traced OProfile's own workings. Scripts may still pass them.
static bool is_debugging_topic(const char *word)
{
	static const char *const topics[] = { "debug", "bfd", "level1", "sfile", "xml" };

	for (size_t i = 0; i < OP_LENGTH(topics); i++)
		if (op_equal(word, topics[i]))
			return true;
	return false;
}

static struct op_error *parse_verbose(bool *statistics)
{
	op_auto(op_strings) op_strings words = { 0 };

	op_cli_split_lists(verbose_options, &words);
	op_vector_each(word, &words) {
		if (op_equal(*word, "stats") || op_equal(*word, "all"))
			*statistics = true;
		else if (!is_debugging_topic(*word))
			return op_error_new("--verbose takes stats or all, not '%s'", *word);
	}
	return NULL;
}

// Demangled names hold commas, so each value also counts whole.
static void parse_symbols(const char *const *values, op_strings *names)
{
	op_cli_split_lists(values, names);
	for (; values && *values; values++)
		if (strchr(*values, ','))
			op_vector_push(names, op_strdup(*values));
}

static struct op_error *parse_root(const char *root, char **absolute)
{
	op_auto_close int fd = -1;

	OP_TRY(op_open_directory(AT_FDCWD, root, &fd));
	*absolute = realpath(root, NULL);
	if (!*absolute)
		return op_error_sys(errno, "cannot open %s", root);
	if (op_equal(*absolute, "/"))
		**absolute = 0;
	return NULL;
}

static struct op_error *parse_places(struct op_report_input *input)
{
	op_cli_split_lists(image_path_options, &input->image_path);
	if (input->session && (input->spec.archive.count || input->spec.sessions.count))
		return op_error_new("the input is the session, so leave out archive: and session:");
	if (input->spec.archive.count) {
		if (session_dir_option || root_option)
			op_cli_say("an archive has its own sessions and binaries, so --session-dir "
				   "and --root do not apply to archive:%s",
				   input->spec.archive.items[0]);
		OP_TRY(parse_root(input->spec.archive.items[0], &input->root));
		input->session_dir = op_format("%s" OP_DAEMON_SESSION_DIR, input->root);
		if (access(input->session_dir, F_OK) && errno == ENOENT)
			return op_error_new("%s is not an archive, since it has no %s; give the "
					    "directory that 'oparchive -o' made",
					    input->spec.archive.items[0],
					    &OP_DAEMON_SESSION_DIR[1]);
		op_vector_push(&input->image_path,
			       op_format("%s" OP_ARCHIVE_IMAGE_DIR, input->root));
		return NULL;
	}
	if (session_dir_option && !*session_dir_option)
		return op_error_new("--session-dir needs a directory");
	if (input->session)
		op_vector_push(&input->spec.sessions, op_strdup(input->session));
	else
		input->session_dir = op_session_dir(session_dir_option, NULL);
	return op_error_context(
		parse_root(root_option && *root_option ? root_option : "/", &input->root),
		"--root");
}

static struct op_error *parse_options(struct op_report_input *input, const char *const *words)
{
	input->exclude_dependent = exclude_dependent;
	input->hide_native = hide_native;
	input->has_threshold = threshold_option;
	parse_symbols(include_options, &input->symbols.included);
	parse_symbols(exclude_options, &input->symbols.excluded);
	OP_TRY(parse_verbose(&input->statistics));
	OP_TRY(op_parse_threshold(threshold_option, &input->threshold));
	OP_TRY(op_spec_parse(&input->spec, words));
	OP_TRY(op_range_options_apply(&input->spec));
	input->idle |= show_idle || input->spec.tids.count;
	return parse_places(input);
}

static struct op_error *parse_filter(struct op_stack_filter *filter)
{
	for (const char **pattern = focus_options; pattern && *pattern; pattern++)
		OP_TRY(op_error_context(op_stack_filter_add(filter, *pattern, false), "--focus"));
	for (const char **pattern = ignore_options; pattern && *pattern; pattern++)
		OP_TRY(op_error_context(op_stack_filter_add(filter, *pattern, true), "--ignore"));
	return NULL;
}

static void announce_directory(const char *session_dir)
{
	static uint64_t announced; // both sides of a comparison usually share one
	op_auto(op_buffer) struct op_buffer safe = { 0 };
	uint64_t hash = op_hash(session_dir, strlen(session_dir));

	if (hash == announced)
		return;
	announced = hash;
	op_buffer_text(&safe, "Using ");
	op_append_printable(&safe, session_dir);
	op_buffer_text(&safe, "/samples/ for samples directory.\n");
	op_meter_print(op_buffer_as_text(&safe));
}

// Whether wall time may be shown, although the specification does not ask for it.
static bool needs_idle_detail(const struct op_report_input *input)
{
	const struct op_profile *profile = input->profile;

	return !input->idle && !input->spec.events.count &&
	       op_profile_has_metric(profile, OP_METRIC_WALL) &&
	       (input->every_event || input->label ||
		op_event_metric(&profile->events.items[op_default_event(profile)].info));
}

static struct op_error *load(struct op_report_input *input, unsigned detail)
{
	struct op_load_options options = { .session_dir = input->session_dir,
					   .spec = &input->spec,
					   .now = op_range_options_now(),
					   .detail = detail | op_spec_detail(&input->spec) |
						     OP_LOAD_CLIPPED,
					   .time_step = input->time_step,
					   .root = input->root,
					   .image_path = &input->image_path };
	enum op_demangle_mode demangling = OP_DEMANGLE_NORMAL;

	if (demangle_option)
		OP_TRY(op_demangle_parse_mode(demangle_option, &demangling));
	if (!input->idle && op_spec_asks_for_wall(&input->spec))
		options.detail |= OP_IDLE_DETAIL;
	if (!session_dir_option && !input->session)
		announce_directory(input->session_dir);
	OP_TRY(op_profile_load(&options, &input->profile));
	if (needs_idle_detail(input) && ~options.detail & OP_IDLE_DETAIL) {
		op_profile_free(op_take(&input->profile));
		options.detail |= OP_IDLE_DETAIL;
		OP_TRY(op_profile_load(&options, &input->profile));
	}
	op_meter_phase("preparing the output"); // until op_report_write()
	input->profile->demangling = demangling;
	if (input->by_calls)
		op_traced_weigh_by_calls(input->profile);
	op_warn_of_recording(input->profile);
	return input->profile->samples.count || input->may_be_empty ?
		       NULL :
		       op_no_samples(input->profile, input->session_dir);
}

static struct op_error *select_symbols(struct op_report_input *input)
{
	op_auto_free bool *passed = op_symbol_filter_match(&input->symbols, input->profile);

	if (!input->keep_all_symbols)
		op_select_functions(input->profile, passed, input->inlined);
	if (input->profile->samples.count && memchr(passed, true, input->profile->functions.count))
		return NULL;
	return op_error_new("no function passes --include-symbols and --exclude-symbols; they take "
			    "whole names, as 'opreport -l' shows them");
}

static struct op_error *select_events(struct op_report_input *input)
{
	OP_TRY(op_select_spec(input->profile, &input->spec));
	if (input->label)
		OP_TRY(op_select_labelled(input->profile, input->label));
	// A label already says which events are meant.
	if (input->every_event || input->label || input->spec.classes.count)
		return NULL;
	op_auto_free char *left_out = op_choose_events(input->profile, &input->spec);
	if (left_out && !input->compared)
		op_cli_say("%s", left_out);
	return NULL;
}

struct op_error *op_report_input_select(struct op_report_input *input, const char *const *words,
					unsigned detail)
{
	op_auto(op_stack_filter) struct op_stack_filter filter = { 0 };
	op_auto(op_idle_threads) struct op_idle_threads idle = { 0 };

	OP_TRY(parse_options(input, words));
	OP_TRY(parse_filter(&filter));
	if (filter.patterns.count)
		detail |= OP_LOAD_STACKS | OP_LOAD_LINES;
	if (hide_native && exclude_dependent)
		return op_error_new(
			"--exclude-dependent drops the generated code that --hide-native "
			"would show; give one");
	if (hide_native)
		detail |= OP_LOAD_STACKS;
	OP_TRY(load(input, detail));
	if (input->may_be_empty && !input->profile->samples.count)
		return NULL;
	if (!input->idle && op_profile_has_metric(input->profile, OP_METRIC_WALL))
		op_idle_threads_find(&idle, input->profile);
	if (hide_native)
		op_hide_native_frames(input->profile);
	OP_TRY(select_events(input));
	op_say_advice(input->profile);
	if (exclude_dependent)
		op_select_executables(input->profile);
	if (!input->profile->samples.count)
		return op_error_new("every sample is in a library, the kernel or generated code; "
				    "leave out --exclude-dependent");
	if (filter.patterns.count && input->profile->calls.count)
		return op_error_new("--focus and --ignore need stacks, but the recording has only "
				    "pairs of caller and callee; use --include-symbols");
	if (detail & OP_LOAD_STACKS && !input->profile->calls.count &&
	    (filter.patterns.count || !input->stacks_optional))
		op_warn_of_missing_stacks(input->profile);
	input->default_event = op_default_event(input->profile);
	op_select_stacks(input->profile, &filter);
	if (!input->profile->samples.count)
		return op_error_new(
			"no stack passes --focus and --ignore; 'opreport --tree -t 0' shows the names that they are matched against");
	if (op_report_filters_symbols())
		OP_TRY(select_symbols(input));
	op_idle_threads_fold(&idle, input->profile, !input->compared);
	return NULL;
}

struct op_error *op_report_input_load(struct op_report_input *input, const char *const *words,
				      unsigned detail)
{
	OP_TRY(parse_merge(&input->merge));
	if (!(input->merge & OP_MERGE_CPU))
		detail |= OP_LOAD_SEPARATED_CPUS;
	if (!(input->merge & OP_MERGE_TID))
		detail |= OP_LOAD_SEPARATED_THREADS;
	OP_TRY(op_report_input_select(input, words, detail));
	if (input->no_columns)
		return NULL;
	return op_columns_split(&input->columns, input->profile, input->merge);
}

static bool reshapes_samples(void)
{
	return merge_options || threshold_option || focus_options || ignore_options ||
	       exclude_dependent || hide_native || op_report_filters_symbols();
}

struct op_error *op_report_input_live(struct op_report_input *input, const char *const *words,
				      enum op_demangle_mode *demangling)
{
	if (reshapes_samples())
		return op_error_new("--live takes no option that filters or merges samples; "
				    "select them with a specification, such as comm:java");
	OP_TRY(op_demangle_parse_mode(demangle_option ?: "normal", demangling));
	return parse_options(input, words);
}

struct op_error *op_report_input_memory(struct op_report_input *input, const char *const *words)
{
	if (reshapes_samples())
		return op_error_new("--memory takes no option that filters or merges samples; "
				    "select processes with tgid:, comm:, image: or cgroup:");
	OP_TRY(parse_options(input, words));
	input->may_be_empty = true;
	OP_TRY(load(input, OP_LOAD_MEMORY));
	const struct op_memory_trace *trace = &input->profile->memory;
	size_t loaded = trace->tracks.count;
	if (!loaded)
		return op_error_new("the recording has no memory trace; record one with "
				    "'operf --memory COMMAND' or 'opcontrol --memory'");
	op_select_memory(input->profile, &input->spec);
	if (trace->tracks.count == loaded ||
	    (trace->tracks.count && op_vector_last(&trace->tracks).process))
		return NULL;
	return op_error_new("no process in the memory trace matches the specification; "
			    "'opreport --memory' lists them all");
}

void op_report_input_tree(struct op_report_input *input, bool inlined, struct op_call_tree *tree)
{
	op_call_tree_build(
		tree, input->profile,
		&(struct op_call_tree_options){ inlined, collapse_recursion, input->call_sites });
}

void op_report_warn_of_pairs(const struct op_report_input *input)
{
	if (input->profile->calls.count)
		op_cli_say(
			"warning: the recording has only pairs of caller and callee, not stacks; "
			"'opreport -c' shows them");
}

void op_report_input_cleanup(struct op_report_input *input)
{
	op_columns_cleanup(&input->columns);
	op_profile_cleanup(&input->profile);
	op_spec_cleanup(&input->spec);
	op_strings_cleanup(&input->image_path);
	op_symbol_filter_cleanup(&input->symbols);
	free(input->session);
	free(input->session_dir);
	free(input->root);
}
