// opcontrol's command line.
#pragma once

#include "libop/control/settings.h"

enum opcontrol_action {
	OPCONTROL_SETUP, // nothing but to save settings
	OPCONTROL_START,
	OPCONTROL_START_DAEMON,
	OPCONTROL_DUMP,
	OPCONTROL_STOP,
	OPCONTROL_SHUTDOWN,
	OPCONTROL_RESET,
	OPCONTROL_SAVE,
	OPCONTROL_STATUS,
	OPCONTROL_LIST_EVENTS,
	OPCONTROL_INIT,
	OPCONTROL_DEINIT,
	OPCONTROL_ACTION_COUNT
};

enum opcontrol_format { OPCONTROL_TEXT, OPCONTROL_JSON, OPCONTROL_PROMETHEUS };

struct opcontrol_options {
	enum opcontrol_action action;
	enum opcontrol_format format;
	const char *save_name;
	char *session_dir; // absolute
	const char *verbose; // topics for the daemon, or NULL
	struct op_settings changes; // checked one by one, but not against the saved settings
	bool changed[OP_SETTING_COUNT];
	bool any_changed;
};

// With no arguments it prints the help and exits. Call opcontrol_options_cleanup() either way.
OP_CHECK struct op_error *opcontrol_options_parse(int argc, const char **argv,
						  struct opcontrol_options *options);
void opcontrol_options_cleanup(struct opcontrol_options *options);
