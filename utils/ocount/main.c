#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>

#include "libop/base/clock.h"
#include "libop/base/file.h"
#include "libop/base/io.h"
#include "libop/cli/cli.h"
#include "libop/cli/launch.h"
#include "libop/cli/signals.h"
#include "utils/ocount/counters.h"
#include "utils/ocount/events.h"

// Before Linux 6.9 there is no way to wait for another process's thread.
#define TASK_CHECK_PERIOD (50 * OP_MILLISECOND)

struct run {
	struct ocount_options options;
	struct op_event_list events;
	struct ocount_counters counters;
	struct ocount_table table;
	struct op_buffer subject;
	struct op_launch command;
	int signals, file;
	uint64_t last_reading;
};

static void run_cleanup(struct run *run)
{
	if (run->command.pid)
		op_launch_reap(&run->command);
	ocount_counters_cleanup(&run->counters);
	op_event_list_cleanup(&run->events);
	ocount_options_cleanup(&run->options);
	op_vector_cleanup(&run->table.rows);
	op_buffer_cleanup(&run->subject);
	op_descriptor_cleanup(&run->signals);
	op_descriptor_cleanup(&run->file);
}

// The file that execvp() will choose. The caller frees it.
static char *program_path(const char *name)
{
	op_auto_free char *directories = op_strdup(getenv("PATH") ?: "/bin:/usr/bin");
	char *rest = strchr(name, '/') ? NULL : directories;

	for (const char *directory; (directory = strsep(&rest, ":"));) {
		op_auto_free char *path = op_format("%s/%s", *directory ? directory : ".", name);
		struct stat status;

		if (!stat(path, &status) && S_ISREG(status.st_mode) && !access(path, X_OK))
			return op_absolute_path(path);
	}
	return op_absolute_path(name);
}

static void describe_subject(const struct ocount_options *options, struct op_buffer *out)
{
	static const char *const subjects[] = { [OCOUNT_SYSTEM] = "the whole system",
						[OCOUNT_CPUS] = "the specified CPU(s)",
						[OCOUNT_PROCESSES] = "the specified process(es)",
						[OCOUNT_THREADS] = "the specified thread(s)" };

	if (options->mode == OCOUNT_COMMAND) {
		op_auto_free char *path = program_path(options->command[0]);

		op_buffer_text(out, path);
	} else {
		op_buffer_text(out, subjects[options->mode]);
	}
}

static struct op_error *set_up(struct run *run, int *status)
{
	const struct ocount_options *options = &run->options;

	OP_TRY(ocount_choose_events(options, &run->events));
	describe_subject(options, &run->subject);
	run->table.subject = op_buffer_as_text(&run->subject);
	if (options->separate)
		run->table.id_heading = ocount_watches_cpus(options) ? "CPU" : "Task ID";
	OP_TRY(op_signals_capture(&run->signals));
	if (options->mode == OCOUNT_COMMAND)
		OP_TRY(op_launch_fork(&run->command, options->command, &(op_strings){ 0 }));
	OP_TRY(ocount_counters_open(&run->counters, run->command.pid));
	if (options->output_file) {
		run->file =
			open(options->output_file, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
		if (run->file < 0)
			return op_error_sys(errno, "cannot write %s", options->output_file);
	}
	run->last_reading = op_now();
	if (run->command.pid)
		return op_launch_release(&run->command, run->signals, status);
	OP_TRY(ocount_counters_start(&run->counters));
	op_cli_say("Press Ctl-c or 'kill -SIGINT %d' to stop counting", getpid());
	return NULL;
}

static struct op_error *print_counts(struct run *run)
{
	op_auto(op_buffer) struct op_buffer text = { 0 };
	uint64_t now = op_now();

	OP_TRY(ocount_counters_read(&run->counters, &run->table));
	run->table.duration = now - run->last_reading;
	run->table.whole_seconds = run->options.interval % OP_SECOND == 0;
	run->table.timestamp = run->options.interval ? op_wall_clock() : 0;
	run->last_reading = now;
	ocount_table_render(&run->table, run->options.brief, &text);
	if (text.failed)
		op_out_of_memory();
	if (!op_write_all(run->file < 0 ? STDOUT_FILENO : run->file, text.data, text.size))
		return op_error_sys(errno, "cannot write %s",
				    run->options.output_file ?: "the counts");
	return NULL;
}

// False if the run ends before the deadline.
static bool runs_until(struct run *run, uint64_t deadline)
{
	bool watching = ocount_watches_tasks(&run->options);

	for (;;) {
		if (op_launch_handle_signals(&run->command, run->signals) ||
		    (watching && !ocount_counters_have_tasks(&run->counters)))
			return false;
		uint64_t now = op_now();

		if (now >= deadline)
			return true;
		struct timespec patience = op_to_timespec(
			watching ? OP_MIN(deadline - now, TASK_CHECK_PERIOD) : deadline - now);

		ppoll(&(struct pollfd){ .fd = run->signals, .events = POLLIN }, 1, &patience, NULL);
	}
}

static struct op_error *count(struct run *run)
{
	uint64_t interval = run->options.interval ?: INT64_MAX;
	uint64_t start = run->last_reading;
	uint64_t printed = 0;
	bool running;

	// Only now, so that a command that cannot start costs no earlier results. A pipe or a
	// device gives EINVAL.
	if (run->file >= 0 && ftruncate(run->file, 0) && errno != EINVAL)
		return op_error_sys(errno, "cannot empty %s", run->options.output_file);
	do {
		// Deadlines neither drift, nor come in a burst after ocount was suspended.
		uint64_t passed = (run->last_reading - start) / interval;

		running = runs_until(run, start + (passed + 1) * interval);
		OP_TRY(print_counts(run));
	} while (running && ++printed != run->options.interval_count);
	return NULL;
}

int main(int argc, const char **argv)
{
	op_auto(run) struct run run = { .counters = { .options = &run.options,
						      .events = &run.events },
					.signals = -1,
					.file = -1 };
	int status = EXIT_FAILURE;

	op_cli_fill_standard_descriptors();
	struct op_error *error = ocount_options_parse(argc, argv, &run.options);

	if (error || (error = set_up(&run, &status))) {
		op_cli_finish(error);
		return status;
	}
	status = op_cli_finish(count(&run));
	ocount_counters_cleanup(&run.counters);
	return run.command.pid ? op_launch_await(&run.command, run.signals, "counting") ?: status :
				 status;
}
