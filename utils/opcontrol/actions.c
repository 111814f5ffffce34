#include "utils/opcontrol/actions.h"

#include <errno.h>
#include <stdio.h>

#include "libop/base/activity.h"
#include "libop/base/clock.h"
#include "libop/base/install.h"
#include "libop/cli/cli.h"
#include "libop/control/channel.h"
#include "libop/control/store.h"
#include "libop/session/layout.h"
#include "utils/opcontrol/process.h"
#include "utils/opcontrol/status.h"

#define PATIENCE (300 * OP_SECOND) // converting a large session takes a while
#define SHUTDOWN_PATIENCE (15 * OP_SECOND)

static void announce(const char *text)
{
	puts(text);
	fflush(stdout);
}

static struct op_error *ask(const struct opcontrol_options *options, enum op_request_type type)
{
	op_auto(op_activity) struct op_activity waiting = { .what = "waiting for the daemon" };

	op_activity_begin(&waiting);
	return op_control_ask(options->session_dir, type, options->save_name, PATIENCE, NULL);
}

static struct op_error *save_settings(const struct opcontrol_options *options, pid_t daemon)
{
	op_auto(op_settings) struct op_settings settings = { 0 };

	if (!options->any_changed)
		return NULL;
	OP_TRY(op_settings_load(&settings, options->session_dir));
	for (int setting = 0; setting < OP_SETTING_COUNT; setting++)
		if (options->changed[setting])
			OP_TRY(op_settings_set(&settings, setting,
					       options->changes.values[setting] ?: "default"));
	OP_TRY(op_settings_verify(&settings));
	OP_TRY(op_store_create(options->session_dir));
	OP_TRY(op_settings_save(&settings, options->session_dir));
	if (daemon)
		op_cli_say("the daemon is running with its old settings; to apply these, use %s",
			   opcontrol_is_supervised(options->session_dir) ?
				   "'systemctl restart oprofiled'" :
				   "--shutdown and then --start");
	return NULL;
}

static struct op_error *start(const struct opcontrol_options *options, pid_t daemon)
{
	bool paused = options->action == OPCONTROL_START_DAEMON;

	OP_TRY(save_settings(options, daemon));
	if (daemon && options->verbose)
		op_cli_say("ignoring --verbose: the daemon is already running");
	if (!daemon) {
		OP_TRY(opcontrol_launch(options->session_dir, paused, options->verbose));
		printf("Using log file %s/" OP_DAEMON_LOG "\n", options->session_dir);
		announce("Daemon started.");
	} else if (paused) {
		announce("Daemon already running.");
	} else {
		OP_TRY(ask(options, OP_REQUEST_START));
	}
	if (!paused)
		announce("Profiler running.");
	return NULL;
}

static struct op_error *stop(const struct opcontrol_options *options, pid_t daemon)
{
	announce(daemon ? "Stopping profiling." : "Daemon not running");
	if (!daemon)
		return NULL;
	if (options->action == OPCONTROL_STOP)
		return ask(options, OP_REQUEST_STOP);
	if (opcontrol_is_supervised(options->session_dir))
		op_cli_say("systemd runs this daemon; 'systemctl start oprofiled' brings it back");
	op_cli_warn(op_control_ask(options->session_dir, OP_REQUEST_STOP, NULL, SHUTDOWN_PATIENCE,
				   NULL));
	announce("Killing daemon.");
	return opcontrol_terminate(options->session_dir, daemon);
}

// --save and --reset.
static struct op_error *replace_current(const struct opcontrol_options *options, pid_t daemon)
{
	op_auto_close int lock = -1;

	if (daemon) {
		OP_TRY(ask(options, options->save_name ? OP_REQUEST_SAVE : OP_REQUEST_RESET));
		announce("Signalling daemon... done");
		return NULL;
	}
	if (!access(options->session_dir, F_OK))
		OP_TRY(op_session_lock(options->session_dir, &lock));
	return options->save_name ? op_store_save(options->session_dir, options->save_name) :
				    op_store_reset(options->session_dir);
}

static struct op_error *reset(const struct opcontrol_options *options, pid_t daemon)
{
	op_auto_free char *refuge = op_session_refuge(options->session_dir, OP_CURRENT_SESSION);

	OP_TRY(replace_current(options, daemon));
	if (refuge)
		op_cli_say(OP_SPARED_NOTICE, refuge);
	return NULL;
}

static struct op_error *act(const struct opcontrol_options *options)
{
	pid_t daemon;

	OP_TRY(op_control_find_daemon(options->session_dir, &daemon));
	switch (options->action) {
	case OPCONTROL_START:
	case OPCONTROL_START_DAEMON:
		return start(options, daemon);
	case OPCONTROL_STOP:
	case OPCONTROL_SHUTDOWN:
		return stop(options, daemon);
	case OPCONTROL_RESET:
		return reset(options, daemon);
	case OPCONTROL_SAVE:
		return replace_current(options, daemon);
	case OPCONTROL_STATUS:
		return opcontrol_print_status(options, daemon);
	case OPCONTROL_INIT:
		op_cli_obsolete("--init", "there is no kernel module to load");
		return NULL;
	case OPCONTROL_DEINIT:
		op_cli_say("--deinit only shuts down: there is no kernel module to unload");
		return stop(options, daemon);
	default:
		return save_settings(options, daemon);
	}
}

static struct op_error *run_ophelp(void)
{
	op_auto_free char *path = NULL;

	OP_TRY(op_find_program("ophelp", &path));
	execl(path, "ophelp", (char *)NULL);
	return op_error_sys(errno, "cannot run %s", path);
}

struct op_error *opcontrol_act(const struct opcontrol_options *options)
{
	if (options->action == OPCONTROL_LIST_EVENTS)
		return run_ophelp();
	if (options->action == OPCONTROL_DUMP)
		return ask(options, OP_REQUEST_DUMP);
	if (geteuid() && options->action != OPCONTROL_STATUS)
		return op_error_new(
			"only root may do more than --dump, --status and --list-events; use sudo, "
			"or operf for your own programs");
	return act(options);
}
