#include "pp/report/command.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>

#include "libop/base/file.h"
#include "libop/base/io.h"
#include "libop/base/text.h"
#include "libop/session/layout.h"
#include "pp/model/selection.h"
#include "pp/report/percent.h"

enum { WARNINGS_SHOWN = 20 };

static const char *session_dir_option;
static const char **merge_options;
static const char **focus_options;
static const char **ignore_options;
static int collapse_recursion;

const struct poptOption op_selection_options[] = {
	{ "session-dir", 0, POPT_ARG_STRING, &session_dir_option, 0,
	  "where the sessions are (default: $" OP_SESSION_DIR_VARIABLE ", ./" OP_LOCAL_SESSION_DIR
	  " or " OP_DAEMON_SESSION_DIR ")",
	  "DIR" },
	{ "focus", 0, POPT_ARG_ARGV, (void *)&focus_options, 0,
	  "keep only the stacks that have a matching frame", "REGEX" },
	{ "ignore", 0, POPT_ARG_ARGV, (void *)&ignore_options, 0,
	  "drop the stacks that have a matching frame", "REGEX" },
	{ "collapse-recursion", 0, POPT_ARG_NONE, &collapse_recursion, 0,
	  "show frames that repeat in a stack once", NULL },
	POPT_TABLEEND
};

const struct poptOption op_report_options[] = {
	{ "merge", 'm', POPT_ARG_ARGV, &merge_options, 0,
	  "add together what differs by cpu, tid, tgid, unitmask, lib or all", "LIST" },
	OP_SELECTION_OPTIONS,
	POPT_TABLEEND
};

static struct op_error *parse_merge(unsigned *merge)
{
	op_auto(op_strings) op_strings words = { 0 };

	op_cli_split_lists(merge_options, &words);
	op_vector_each(word, &words)
		OP_TRY(op_merge_parse(*word, merge));
	return NULL;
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
	op_auto(op_buffer) struct op_buffer safe = { 0 };

	op_append_printable(&safe, session_dir);
	fprintf(stderr, "Using %s/samples/ for samples directory.\n", op_buffer_as_text(&safe));
}

static void warn_of_loss(const struct op_profile *profile)
{
	const struct op_recording *recording = &profile->recording;
	uint64_t taken = op_profile_sample_count(profile);

	op_weight_add(&taken, recording->lost_samples);
	if (recording->lost_samples)
		op_cli_say("warning: %" PRIu64 " of %" PRIu64 " samples (%.3g%%) were lost while "
			   "recording; sample less often to lose fewer",
			   recording->lost_samples, taken,
			   op_percent(recording->lost_samples, taken));
	if (recording->lost_records)
		op_cli_say("warning: %" PRIu64 " records of mappings and processes were lost while "
			   "recording, so some code may lack its name",
			   recording->lost_records);
	if (recording->throttles)
		op_cli_say("warning: the kernel throttled sampling %" PRIu64
			   " time%s, so busy code "
			   "is undercounted; sample less often, or raise "
			   "kernel.perf_event_max_sample_rate",
			   recording->throttles, recording->throttles == 1 ? "" : "s");
}

static void warn(const struct op_profile *profile)
{
	size_t count = profile->warnings.count;

	for (size_t i = 0; i < OP_MIN(count, WARNINGS_SHOWN); i++)
		op_cli_say("warning: %s", profile->warnings.items[i]);
	if (count > WARNINGS_SHOWN)
		op_cli_say("warning: and %zu more like these", count - WARNINGS_SHOWN);
	count = profile->recording.notices.count;
	for (size_t i = 0; i < OP_MIN(count, WARNINGS_SHOWN); i++)
		op_cli_say("warning: %s", profile->recording.notices.items[i].text);
	if (count > WARNINGS_SHOWN)
		op_cli_say("warning: and %zu more notices", count - WARNINGS_SHOWN);
	warn_of_loss(profile);
	op_each_id(id,
		   &profile->events) if (profile->samples.count && !profile->events.items[id].count)
		op_cli_say("warning: there are no samples of %s",
			   profile->events.items[id].info.name);
}

static struct op_error *no_samples(const struct op_profile *profile, const char *session_dir)
{
	const struct op_recording *recording = &profile->recording;
	const char *command = op_profile_property(profile, OP_PROPERTY_COMMAND);
	op_auto(op_buffer) struct op_buffer facts = { 0 };

	if (*command)
		op_buffer_printf(&facts, " of '%s'", command);
	if (recording->measured)
		op_buffer_printf(&facts, " (%s elapsed, %s of CPU time)",
				 op_format_duration(recording->elapsed).text,
				 op_format_duration(recording->cpu_time).text);
	return op_error_new(
		"the recording%s has no samples; %s", op_buffer_as_text(&facts),
		op_session_lock_holder(session_dir) > 0 ?
			"the recorder is still running, so wait, or run 'opcontrol --dump'" :
			"profile a longer run, or sample more often with 'operf -F HZ'");
}

static void warn_of_missing_stacks(const struct op_profile *profile)
{
	op_vector_each(sample, &profile->samples) {
		const struct op_profile_context *context =
			&profile->contexts.items[sample->context];

		if (context->end == OP_END_LEAF_ONLY) {
			op_cli_say(
				"warning: %s was recorded without stacks, so its samples have no callers",
				profile->events.items[context->event].info.name);
			return;
		}
	}
}

static struct op_error *load(struct op_report_input *input, const struct op_spec *spec,
			     unsigned detail)
{
	op_auto_free char *session_dir = op_session_dir(session_dir_option, NULL);
	struct op_load_options options = { session_dir, spec, detail, 0 };

	if (session_dir_option && !*session_dir_option)
		return op_error_new("--session-dir needs a directory");
	if (!session_dir_option)
		announce_directory(session_dir);
	OP_TRY(op_profile_load(&options, &input->profile));
	warn(input->profile);
	return input->profile->samples.count ? NULL : no_samples(input->profile, session_dir);
}

struct op_error *op_report_input_select(struct op_report_input *input, const char *const *words,
					unsigned detail)
{
	op_auto(op_spec) struct op_spec spec = { 0 };
	op_auto(op_stack_filter) struct op_stack_filter filter = { 0 };

	OP_TRY(op_spec_parse(&spec, words));
	OP_TRY(parse_filter(&filter));
	if (filter.patterns.count)
		detail |= OP_LOAD_STACKS | OP_LOAD_LINES;
	OP_TRY(load(input, &spec, detail));
	if (spec.events.count)
		OP_TRY(op_select_events(input->profile, &spec.events));
	if (detail & OP_LOAD_STACKS)
		warn_of_missing_stacks(input->profile);
	input->default_event = op_default_event(input->profile);
	op_select_stacks(input->profile, &filter);
	if (!input->profile->samples.count)
		return op_error_new(
			"no stack passes --focus and --ignore; 'opreport --tree -t 0' shows the names that they are matched against");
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
	return op_columns_split(&input->columns, input->profile, input->merge);
}

void op_report_input_tree(struct op_report_input *input, bool inlined, struct op_call_tree *tree)
{
	op_call_tree_build(tree, input->profile,
			   &(struct op_call_tree_options){ inlined, collapse_recursion });
}

void op_report_input_cleanup(struct op_report_input *input)
{
	op_columns_cleanup(&input->columns);
	op_profile_cleanup(&input->profile);
}

// A device, a pipe, a link that leads nowhere and a name for an open descriptor must stay.
static bool can_replace(const char *path)
{
	struct stat status;

	if (op_after_prefix(path, "/dev/std") || op_after_prefix(path, "/dev/fd/") ||
	    op_after_prefix(path, "/proc/"))
		return false;
	return lstat(path, &status) || (!stat(path, &status) && S_ISREG(status.st_mode));
}

static struct op_error *replace(const char *path, struct op_bytes contents)
{
	op_auto_free char *target = realpath(path, NULL);
	struct stat status = { .st_mode = 0666 };

	if (target && (access(target, W_OK) || stat(target, &status)))
		return op_error_sys(errno, "cannot write %s", path);
	return op_replace_file(AT_FDCWD, target ?: path, status.st_mode & 0777, contents);
}

struct op_error *op_report_write(const char *path, const struct op_buffer *report)
{
	if (report->failed)
		op_out_of_memory();
	signal(SIGPIPE, SIG_IGN);
	if (path && can_replace(path))
		return replace(path, op_buffer_bytes(report));
	op_auto_close int fd = path ? open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666) :
				      dup(STDOUT_FILENO);
	if (fd >= 0 && op_write_all(fd, report->data, report->size) && !close(op_take_fd(&fd)))
		return NULL;
	return errno == EPIPE ? NULL : op_error_sys(errno, "cannot write %s", path ?: "the output");
}
