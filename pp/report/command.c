#include "pp/report/command.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>

#include "libop/base/io.h"
#include "libop/base/text.h"
#include "libop/session/layout.h"
#include "pp/report/percent.h"

enum { WARNINGS_SHOWN = 20 };

static const char *session_dir_option;
static const char **merge_options;

const struct poptOption op_report_options[] = {
	{ "session-dir", 0, POPT_ARG_STRING, &session_dir_option, 0,
	  "where the sessions are (default: $" OP_SESSION_DIR_VARIABLE ", ./" OP_LOCAL_SESSION_DIR
	  " or " OP_DAEMON_SESSION_DIR ")",
	  "DIR" },
	{ "merge", 'm', POPT_ARG_ARGV, &merge_options, 0,
	  "add together what differs by cpu, tid, tgid, unitmask, lib or all", "LIST" },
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

struct op_error *op_report_input_load(struct op_report_input *input, const char *const *words,
				      unsigned detail)
{
	op_auto_free char *session_dir = op_session_dir(session_dir_option, NULL);
	op_auto(op_spec) struct op_spec spec = { 0 };
	struct op_load_options options = { session_dir, &spec, detail, 0 };

	if (session_dir_option && !*session_dir_option)
		return op_error_new("--session-dir needs a directory");
	OP_TRY(parse_merge(&input->merge));
	OP_TRY(op_spec_parse(&spec, words));
	if (!(input->merge & OP_MERGE_CPU))
		options.detail |= OP_LOAD_SEPARATED_CPUS;
	if (!(input->merge & OP_MERGE_TID))
		options.detail |= OP_LOAD_SEPARATED_THREADS;
	if (!session_dir_option)
		announce_directory(session_dir);
	OP_TRY(op_profile_load(&options, &input->profile));
	warn(input->profile);
	if (!input->profile->samples.count)
		return no_samples(input->profile, session_dir);
	return op_columns_split(&input->columns, input->profile, input->merge);
}

void op_report_input_cleanup(struct op_report_input *input)
{
	op_columns_cleanup(&input->columns);
	op_profile_cleanup(&input->profile);
}

struct op_error *op_report_write(const char *path, const struct op_buffer *report)
{
	if (report->failed)
		op_out_of_memory();
	signal(SIGPIPE, SIG_IGN);
	// Not by rename, since the path may be a device or a pipe.
	op_auto_close int fd = path ? open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666) :
				      dup(STDOUT_FILENO);
	if (fd >= 0 && op_write_all(fd, report->data, report->size) && !close(op_take_fd(&fd)))
		return NULL;
	return errno == EPIPE ? NULL : op_error_sys(errno, "cannot write %s", path ?: "the output");
}
