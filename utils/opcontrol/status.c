#include "utils/opcontrol/status.h"

#include <inttypes.h>
#include <stdio.h>

#include "libop/base/text.h"
#include "libop/base/units.h"
#include "libop/cli/cli.h"
#include "libop/control/channel.h"
#include "libop/control/settings.h"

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

struct op_error *opcontrol_print_status(const char *session_dir, pid_t pid, const char *reply)
{
	op_auto(op_settings) struct op_settings settings = { 0 };

	if (!reply) {
		puts("Daemon not running");
		OP_TRY(op_settings_load(&settings, session_dir));
		print_settings(session_dir, &settings);
		return NULL;
	}
	const char *paused = op_after_prefix(reply, OP_STATE_PAUSED);
	const char *in_use = paused ? paused : op_after_prefix(reply, OP_STATE_RUNNING);
	if (!in_use)
		return op_error_new("the daemon (pid %d) is of another version; restart it", pid);
	printf("Daemon %s: pid %d\n", paused ? "paused" : "running", pid);
	OP_TRY(op_settings_parse(&settings,
				 (struct op_bytes){ (const uint8_t *)in_use, strlen(in_use) }));
	print_settings(session_dir, &settings);
	op_cli_warn(note_pending_settings(session_dir, in_use));
	return NULL;
}
