#include "daemon/operf/recording.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/timerfd.h>

#include "daemon/messages.h"
#include "daemon/operf/attach.h"
#include "libop/cli/launch.h"
#include "daemon/operf/environment.h"
#include "libop/cli/meter.h"
#include "libop/cli/signals.h"
#include "daemon/operf/target.h"
#include "libop/base/clock.h"
#include "libop/base/text.h"
#include "libop/cli/cli.h"
#include "libop/event/open.h"
#include "libop/session/layout.h"

struct recording {
	const struct operf_options *options;
	struct op_launch command;
	int signals, target_ended, timer, lock;
	struct operf_attachment attachment;
	char *description;
	char *agent_events; // or NULL
	op_strings notices;
	struct op_event_list events;
	struct op_source *source;
	struct op_collector_options collector_options;
	struct op_collector *collector;
	struct op_progress totals;
	struct operf_litter litter;
};

// Gives back the rings and the session directory, which a command may outlive.
static void release_collector(struct recording *recording)
{
	if (recording->collector)
		op_collector_free(op_take(&recording->collector));
	if (recording->source)
		op_source_free(op_take(&recording->source));
	operf_attachment_cleanup(&recording->attachment);
	op_descriptor_cleanup(&recording->lock);
	recording->lock = -1;
}

static void recording_cleanup(struct recording *recording)
{
	release_collector(recording);
	if (recording->command.pid)
		op_launch_reap(&recording->command);
	op_descriptor_cleanup(&recording->signals);
	op_descriptor_cleanup(&recording->target_ended);
	op_descriptor_cleanup(&recording->timer);
	operf_litter_cleanup(&recording->litter);
	free(recording->description);
	free(recording->agent_events);
	op_strings_cleanup(&recording->notices);
	op_event_list_cleanup(&recording->events);
}

static struct op_error *prepare_command(struct recording *recording)
{
	const struct operf_options *options = recording->options;
	op_auto(op_strings) op_strings variables = { 0 };
	op_auto(op_strings) op_strings arguments = { 0 };
	op_auto(op_vector) OP_VECTOR(const char *) words = { 0 };
	op_auto(op_buffer) struct op_buffer text = { 0 };

	op_append_command(&text, options->command);
	recording->description = op_strdup(op_buffer_as_text(&text));
	op_cli_warn(operf_environment(options->destination.session_dir, options->command,
				      options->inject_agent, &variables, &arguments,
				      &recording->litter));
	if (recording->agent_events)
		op_vector_push(&variables,
			       op_format(OP_SAMPLING_VARIABLE "=%s", recording->agent_events));
	op_vector_push(&words, options->command[0]);
	op_vector_each(argument, &arguments)
		op_vector_push(&words, *argument);
	for (const char *const *word = options->command; *word;)
		op_vector_push(&words, *++word);
	return op_launch_fork(&recording->command, words.items, &variables);
}

static struct op_error *prepare_target(struct recording *recording)
{
	const struct operf_options *options = recording->options;

	if (options->scope == OP_SCOPE_COMMAND)
		return prepare_command(recording);
	if (options->scope == OP_SCOPE_SYSTEM) {
		recording->description = options->cgroup ? op_format("cgroup %s", options->cgroup) :
							   op_strdup(OP_WHOLE_SYSTEM);
		return NULL;
	}
	recording->description = operf_target_describe(options->pid);
	return operf_target_watch(options->pid, &recording->target_ended);
}

static struct op_error *open_collector(struct recording *recording)
{
	const struct operf_options *options = recording->options;
	struct op_perf_options perf = {
		.scope = options->scope,
		.pid = recording->command.pid ? recording->command.pid : options->pid,
		.cgroup = options->cgroup,
		.events = &recording->events,
		.ring_size = options->ring_size,
		.wall_interval = options->wall_interval,
		.wall_choice = options->cgroup ? &options->wall_choice : NULL,
	};

	op_collector_configure_source(&perf);
	struct op_error *error =
		op_perf_source_open(&perf, &recording->notices, &recording->source);
	if (error && recording->command.pid &&
	    (op_event_is_forbidden(error->code) || error->code == ENOSYS))
		return op_error_remedy(error,
				       "or try 'operf --monitor', which needs no perf_event");
	OP_TRY(error);
	OP_TRY(operf_destination_claim(&options->destination, &recording->lock));
	if (options->attach_agent)
		op_cli_warn(op_error_context(
			operf_attach(options->pid, recording->target_ended, recording->signals,
				     recording->agent_events, &recording->attachment),
			"not attaching to process %d", options->pid));
	recording->collector_options = (struct op_collector_options){
		.scope = perf.scope,
		.pid = perf.pid,
		.events = &recording->events,
		.session_dir = options->destination.session_dir,
		.session = options->destination.session,
		.session_mode = 0777,
		.remove_logs = true,
		.tgids = recording->command.pid ? &recording->litter.tgids : NULL,
		.producer = "operf " PACKAGE_VERSION,
		.command = recording->description,
		.separate = options->separate,
		.vmlinux = options->vmlinux,
		.memory_period = options->memory_period,
		.sampling = options->sampling,
		.cgroup = options->cgroup,
		.notices = &recording->notices,
	};
	op_collector_print_messages(&recording->collector_options, &options->topics);
	return op_collector_new(&recording->collector_options, recording->source,
				&recording->collector);
}

// Everything that can fail without touching an earlier recording. The last step starts the command.
static struct op_error *set_up(struct recording *recording, int *status)
{
	const struct operf_options *options = recording->options;

	OP_TRY(op_event_list_build(&options->events, &recording->notices, &recording->events));
	if (options->wall_interval)
		OP_TRY(op_wall_check_events(&recording->events));
	recording->agent_events = operf_java_events_for_agent(&options->sampling);
	OP_TRY(op_signals_capture(&recording->signals));
	OP_TRY(prepare_target(recording));
	recording->timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);
	if (recording->timer < 0)
		return op_error_sys(errno, "cannot create a timer");
	OP_TRY(open_collector(recording));
	op_vector_each(notice, &recording->notices)
		op_cli_say("%s", *notice);
	if (recording->command.pid)
		return op_launch_release(&recording->command, recording->signals, status);
	return recording->source->type->enable(recording->source, true);
}

static void collect(struct recording *recording)
{
	for (;;) {
		struct pollfd fds[] = { { .fd = recording->signals, .events = POLLIN },
					{ .fd = recording->target_ended, .events = POLLIN },
					{ .fd = recording->timer, .events = POLLIN } };

		op_collector_wait(recording->collector, fds, OP_LENGTH(fds));
		if ((fds[0].revents &&
		     op_launch_handle_signals(&recording->command, recording->signals)) ||
		    fds[1].revents || fds[2].revents)
			return;
		op_collector_step(recording->collector);
	}
}

static struct op_error *record(struct recording *recording)
{
	const struct operf_options *options = recording->options;
	struct itimerspec limit = { .it_value = op_to_timespec(options->duration) };

	timerfd_settime(recording->timer, 0, &limit, NULL);
	OP_TRY(operf_destination_commit(&options->destination));
	OP_TRY(op_collector_begin_slice(recording->collector));
	if (!recording->command.pid) {
		printf("operf: Press Ctl-c or 'kill -SIGINT %d' to stop profiling\n", getpid());
		fflush(stdout);
	}
	op_cli_say("Profiler started");
	collect(recording);
	op_cli_warn(recording->source->type->enable(recording->source, false));
	op_meter_phase("storing names and generated code");
	// The agent logs its live objects and its count of dropped samples as it stops.
	if (recording->agent_events) {
		op_collector_step(recording->collector);
		operf_attachment_cleanup(&recording->attachment);
	}
	struct op_error *error = op_collector_end_slice(recording->collector);
	op_meter_phase(NULL);
	recording->totals = op_collector_totals(recording->collector);
	op_cli_warn(operf_destination_tidy(&options->destination));
	return error;
}

static void print_summary(const struct recording *recording)
{
	const struct operf_destination *destination = &recording->options->destination;
	const struct op_progress *totals = &recording->totals;
	op_auto_free char *path = op_session_path(destination->session_dir, destination->session);
	op_auto_free char *next = operf_destination_report_command(destination, "-l");
	op_auto(op_buffer) struct op_buffer loss = { 0 };

	op_buffer_printf(&loss, "%" PRIu64 " lost", totals->lost_samples);
	if (totals->lost_records)
		op_buffer_printf(&loss, ", %" PRIu64 " process records lost", totals->lost_records);
	if (totals->throttles)
		op_buffer_printf(&loss, ", throttled %" PRIu64 " times", totals->throttles);
	fputs("\nProfiling done.\n", stderr);
	op_cli_say("%" PRIu64 " sample%s (%s) in %s; next: %s", totals->samples,
		   totals->samples == 1 ? "" : "s", op_buffer_as_text(&loss), path, next);
}

int operf_record(const struct operf_options *options)
{
	op_auto(recording) struct recording recording = {
		.options = options, .signals = -1, .target_ended = -1, .timer = -1, .lock = -1
	};
	int status = EXIT_FAILURE;
	bool had_directory = !access(options->destination.session_dir, F_OK);
	op_auto(op_error) struct op_error *error = set_up(&recording, &status);

	if (error) {
		op_cli_say("%s", error->message);
		if (!had_directory && recording.lock >= 0)
			operf_destination_abandon(&options->destination);
		return status;
	}
	error = record(&recording);
	release_collector(&recording);
	if (error)
		op_cli_say("the recording failed: %s", error->message);
	status = recording.command.pid ?
			 op_launch_await(&recording.command, recording.signals, "the recording") :
			 EXIT_SUCCESS;
	op_cli_warn(operf_litter_remove(&recording.litter));
	if (error)
		return status ? status : OPERF_EXIT_RECORDING_FAILED;
	print_summary(&recording);
	return status;
}
