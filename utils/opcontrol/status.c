#include "utils/opcontrol/status.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

#include "libop/base/clock.h"
#include "libop/base/text.h"
#include "libop/base/units.h"
#include "libop/cli/cli.h"
#include "libop/control/channel.h"
#include "libop/control/readers.h"
#include "libop/control/retention.h"
#include "libop/session/layout.h"
#include "utils/opcontrol/metrics.h"

static void print_line(const char *label, const char *value, const char *fallback)
{
	op_auto(op_buffer) struct op_buffer text = { 0 };

	op_append_printable(&text, value ? value : fallback);
	printf("%s: %s\n", label, op_buffer_as_text(&text));
}

// Returns whether any event has stacks.
static bool print_events(const struct op_settings *settings)
{
	op_auto(op_event_list) struct op_event_list events = { 0 };
	op_auto(op_strings) op_strings notices = { 0 };
	bool stacks = false;

	op_cli_warn(op_settings_events(settings, &notices, &events));
	op_vector_each(event, &events) {
		const struct op_event_info *info = &event->info;

		printf("Event %" PRIu32 ": %s", info->id - 1, info->name);
		if (info->frequency)
			printf(" at %" PRIu64 " Hz\n", info->frequency);
		else
			printf(":%" PRIu64 ":%" PRIu64 ":%d:%d\n", info->period, info->unit_mask,
			       !!(info->flags & OP_EVENT_KERNEL), !!(info->flags & OP_EVENT_USER));
		stacks |= info->flags & OP_EVENT_STACKS;
	}
	return stacks;
}

static void print_settings(const char *session_dir, const struct op_settings *settings)
{
	char *const *values = settings->values;
	uint64_t ring_size = op_settings_number(settings, OP_SETTING_RING_SIZE);

	print_line("Session-dir", session_dir, "");
	bool stacks = print_events(settings);
	print_line("Separate options", values[OP_SETTING_SEPARATE], "none");
	print_line("vmlinux file", values[OP_SETTING_VMLINUX], "/proc/kallsyms");
	print_line("Image filter", values[OP_SETTING_IMAGES], "none");
	print_line("Call-graph depth", values[OP_SETTING_CALLGRAPH], stacks ? "unlimited" : "0");
	if (values[OP_SETTING_WALL])
		print_line("Wall time of", values[OP_SETTING_WALL], "");
	if (values[OP_SETTING_GROUP])
		print_line("Group", values[OP_SETTING_GROUP], "");
	if (values[OP_SETTING_PUSH])
		print_line("Push", values[OP_SETTING_PUSH], "");
	if (ring_size)
		print_line("Ring size", op_format_size(ring_size).text, "");
}

static struct op_error *note_pending_settings(const char *session_dir, const char *in_use)
{
	op_auto(op_settings) struct op_settings saved = { 0 };
	op_auto(op_buffer) struct op_buffer text = { 0 };

	OP_TRY(op_settings_load(&saved, session_dir));
	op_settings_render(&saved, &text);
	if (!op_equal(op_buffer_as_text(&text), in_use))
		puts("Other settings are saved for the daemon's next start.");
	return NULL;
}

// The caller frees `*in_use`, the daemon's settings.
static struct op_error *ask_state(const char *session_dir, uint64_t patience,
				  struct op_daemon_state *state, char **in_use)
{
	op_auto_free char *reply = NULL;

	OP_TRY(op_control_ask(session_dir, OP_REQUEST_STATUS, NULL, patience, &reply));
	const char *rest = op_daemon_state_parse(reply, state);
	if (!rest)
		return op_error_new("the daemon is of another version; restart it");
	*in_use = op_strdup(rest);
	return NULL;
}

bool opcontrol_is_supervised(const char *session_dir)
{
	struct op_daemon_state state = { 0 };
	op_auto_free char *in_use = NULL;
	op_auto(op_error) struct op_error *error =
		ask_state(session_dir, 5 * OP_SECOND, &state, &in_use);

	return !error && state.figures[OP_FIGURE_SUPERVISED];
}

// Only root can read the saved settings.
static struct op_error *print_daemon(const char *session_dir, const struct opcontrol_health *health,
				     const char *in_use)
{
	op_auto(op_settings) struct op_settings settings = { 0 };

	if (!in_use) {
		puts("Daemon not running");
		if (geteuid())
			return NULL;
		OP_TRY(op_settings_load(&settings, session_dir));
		print_settings(session_dir, &settings);
		return NULL;
	}
	printf("Daemon %s: pid %d\n",
	       health->state.figures[OP_FIGURE_SAMPLING] ? "running" : "paused", health->pid);
	OP_TRY(op_settings_parse(&settings,
				 (struct op_bytes){ (const uint8_t *)in_use, strlen(in_use) }));
	print_settings(session_dir, &settings);
	if (!geteuid())
		op_cli_warn(note_pending_settings(session_dir, in_use));
	return NULL;
}

static struct op_error *survey_store(const char *session_dir, struct opcontrol_health *health)
{
	op_auto_free char *current = op_session_path(session_dir, OP_CURRENT_SESSION);
	op_auto(op_retention) struct op_retention retention = { 0 };

	if (access(current, R_OK))
		return errno == EACCES ? op_error_new(OP_STATUS_REFUSAL) : NULL;
	op_retention_survey(&retention, current, NULL);
	struct op_holdings holdings = op_retention_holdings(&retention);
	health->state.figures[OP_FIGURE_DISK_USED] = holdings.size;
	health->state.figures[OP_FIGURE_OLDEST] = holdings.oldest;
	return NULL;
}

struct op_error *opcontrol_print_status(const struct opcontrol_options *options, pid_t daemon)
{
	struct opcontrol_health health = { .pid = daemon };
	op_auto(op_buffer) struct op_buffer text = { 0 };
	op_auto_free char *in_use = NULL;

	if (daemon)
		OP_TRY(ask_state(options->session_dir, 300 * OP_SECOND, &health.state, &in_use));
	else
		OP_TRY(survey_store(options->session_dir, &health));
	if (options->format == OPCONTROL_JSON) {
		opcontrol_health_as_json(&health, &text);
	} else if (options->format == OPCONTROL_PROMETHEUS) {
		opcontrol_health_as_prometheus(&health, &text);
	} else {
		OP_TRY(print_daemon(options->session_dir, &health, in_use));
		opcontrol_health_as_text(&health, &text);
	}
	fputs(op_buffer_as_text(&text), stdout);
	return NULL;
}
