#include "daemon/operf/in_process.h"

#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <sys/wait.h>

#include "daemon/collector/converter.h"
#include "daemon/operf/preload.h"
#include "daemon/operf/recording.h"
#include "libop/base/chunk_reader.h"
#include "libop/base/file.h"
#include "libop/base/intern.h"
#include "libop/base/text.h"
#include "libop/cli/cli.h"
#include "libop/cli/launch.h"
#include "libop/cli/meter.h"
#include "libop/cli/signals.h"
#include "libop/session/calls.h"
#include "libop/session/layout.h"

struct run {
	const struct operf_options *options;
	char *session;
	struct operf_program program;
	struct op_launch command;
	int signals, lock;
	bool had_directory, had_session, committed, was_killed;
	struct op_intern earlier_slices;
	// What the command added.
	op_strings slices;
	uint64_t samples;
	struct op_intern traced; // the processes that made calls
	struct op_process_id process; // of the dump that is being read
};

static void run_cleanup(struct run *run)
{
	if (run->command.pid)
		op_launch_reap(&run->command);
	op_descriptor_cleanup(&run->signals);
	op_descriptor_cleanup(&run->lock);
	op_intern_cleanup(&run->earlier_slices);
	op_intern_cleanup(&run->traced);
	op_strings_cleanup(&run->slices);
	free(run->session);
}

// The session must be ready before the command starts, since the command writes it.
static struct op_error *open_session(struct run *run)
{
	const struct operf_destination *destination = &run->options->destination;
	op_auto(op_strings) op_strings slices = { 0 };

	run->had_directory = !access(destination->session_dir, F_OK);
	OP_TRY(operf_destination_claim(destination, &run->lock));
	run->had_session = !access(run->session, F_OK);
	OP_TRY(operf_destination_commit(destination));
	run->committed = true;
	OP_TRY(op_make_directories(run->session, 0777));
	OP_TRY(op_session_slices(run->session, &slices));
	op_vector_each(slice, &slices)
		op_intern_string(&run->earlier_slices, *slice);
	return NULL;
}

// A run that recorded nothing must not cost an earlier recording.
static void restore_sessions(struct run *run)
{
	const struct operf_destination *destination = &run->options->destination;

	op_vector_each(slice, &run->slices)
		op_cli_warn(op_remove_tree(AT_FDCWD, *slice));
	if (run->committed && !(run->had_session && destination->append)) {
		rmdir(run->session);
		if (run->had_session)
			op_cli_warn(operf_destination_revert(destination));
	}
	if (!run->had_directory && run->lock >= 0)
		operf_destination_abandon(destination);
}

static struct op_error *start(struct run *run, int *status)
{
	const struct operf_options *options = run->options;
	op_auto(op_strings) op_strings variables = { 0 };

	OP_TRY(operf_preload(options->method == OPERF_TRACE ? "liboptrace.so" : "libopmon.so",
			     &variables));
	op_vector_push(&variables, op_format(OP_RECORD_SESSION_VARIABLE "=%s", run->session));
	OP_TRY(op_signals_capture(&run->signals));
	OP_TRY(op_launch_fork(&run->command, options->command, &variables));
	OP_TRY(open_session(run));
	run->program = operf_examine(options->command[0]);
	if (run->program.obstacle)
		op_cli_say("%s %s", options->command[0], run->program.obstacle);
	OP_TRY(op_launch_release(&run->command, run->signals, status));
	op_cli_say("Profiler started");
	return NULL;
}

static void count_samples(void *self, const struct op_record *record)
{
	struct run *run = self;
	struct op_progress progress;

	if (record->type == OP_RECORD_PROGRESS && op_progress_get(record->fields, &progress))
		run->samples += progress.samples;
}

static void count_traced(void *self, const struct op_record *record)
{
	struct run *run = self;
	struct op_call_site sites[2];
	struct op_call_thread thread;
	struct op_call_dump dump;

	if (record->type == OP_RECORD_CALL_DUMP && op_call_dump_get(record->fields, &dump))
		run->process = dump.process.id;
	else if (op_call_record_sites(record, sites) ||
		 (record->type == OP_RECORD_CALL_THREAD &&
		  op_call_thread_get(record->fields, &thread) && thread.calls))
		op_intern_add(&run->traced, &run->process, sizeof(run->process));
}

static struct op_error *survey(struct run *run)
{
	op_auto(op_strings) op_strings slices = { 0 };

	OP_TRY(op_session_slices(run->session, &slices));
	op_vector_each(slice, &slices) {
		op_auto_close int dir = -1;

		if (op_intern_find(&run->earlier_slices, *slice, strlen(*slice)))
			continue;
		op_vector_push(&run->slices, op_strdup(*slice));
		OP_TRY(op_open_directory(AT_FDCWD, *slice, &dir));
		OP_TRY(op_records_visit(dir, OP_INFO_FILE, OP_FILE_INFO, count_samples, run));
		if (!faccessat(dir, OP_CALLS_FILE, F_OK, 0))
			OP_TRY(op_records_visit(dir, OP_CALLS_FILE, OP_FILE_CALLS, count_traced,
						run));
	}
	return NULL;
}

static bool is_empty(const struct run *run)
{
	if (run->options->method == OPERF_MONITOR)
		return !run->slices.count;
	return !run->samples && !op_intern_count(&run->traced);
}

static bool was_killed(const struct op_launch *command)
{
	siginfo_t end = { 0 };

	return !waitid(P_PID, command->pid, &end, WEXITED | WNOHANG | WNOWAIT) &&
	       (end.si_code == CLD_KILLED || end.si_code == CLD_DUMPED);
}

static void explain_loss(const struct run *run)
{
	op_cli_say("a signal ended %s, so the figures that it had not yet written are lost; "
		   "let it finish, or have it catch the signal and call exit()%s",
		   run->options->command[0],
		   run->options->method == OPERF_TRACE ? ", or call optrace_dump() as it runs" :
							 "");
}

static void explain_emptiness(const struct run *run)
{
	const char *name = run->options->command[0];
	bool lacks_hooks = run->options->method == OPERF_TRACE && !run->program.has_hooks;

	if (run->program.obstacle || (run->was_killed && !lacks_hooks))
		op_cli_say("nothing was recorded");
	else if (lacks_hooks)
		op_cli_say("no calls were recorded: %s has no hooks, and ran nothing that reported "
			   "any; compile the program with -finstrument-functions",
			   name);
	else
		op_cli_say("nothing was recorded: a process writes its figures when it exits, and "
			   "cannot if a signal kills it or it may not write to %s",
			   run->session);
}

static void print_summary(const struct run *run)
{
	bool traced = run->options->method == OPERF_TRACE;
	op_auto_free char *next = operf_destination_report_command(&run->options->destination,
								   traced ? "--calls" : "-l");
	size_t processes = op_intern_count(&run->traced);

	fputs("\nProfiling done.\n", stderr);
	if (traced)
		op_cli_say("the calls of %zu process%s in %s; next: %s", processes,
			   processes == 1 ? "" : "es", run->session, next);
	else
		op_cli_say("%" PRIu64 " sample%s in %s; next: %s", run->samples,
			   run->samples == 1 ? "" : "s", run->session, next);
}

int operf_record_in_process(const struct operf_options *options)
{
	const struct operf_destination *destination = &options->destination;
	op_auto(run) struct run run = {
		.options = options,
		.session = op_session_path(destination->session_dir, destination->session),
		.signals = -1,
		.lock = -1,
	};
	int status = EXIT_FAILURE;
	op_auto(op_error) struct op_error *error = start(&run, &status);

	if (error) {
		op_cli_say("%s", error->message);
		restore_sessions(&run);
		return status;
	}
	while (!op_launch_handle_signals(&run.command, run.signals))
		poll(&(struct pollfd){ .fd = run.signals, .events = POLLIN }, 1, -1);
	run.was_killed = was_killed(&run.command);
	status = op_launch_await(&run.command, run.signals, "the recording");
	if (run.was_killed && !run.program.obstacle)
		explain_loss(&run);
	error = survey(&run);
	if (!error && is_empty(&run)) {
		explain_emptiness(&run);
		restore_sessions(&run);
		// A command may just be too brief to be sampled.
		if (status || (options->method == OPERF_MONITOR && !run.program.obstacle))
			return status;
		return OPERF_EXIT_RECORDING_FAILED;
	}
	op_meter_phase("storing names");
	op_cli_warn(op_convert_session(run.session));
	op_meter_phase(NULL);
	op_cli_warn(operf_destination_tidy(destination));
	if (error) {
		op_cli_say("the recording failed: %s", error->message);
		return status ? status : OPERF_EXIT_RECORDING_FAILED;
	}
	print_summary(&run);
	return status;
}
