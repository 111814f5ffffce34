// The daemon's settings. opcontrol saves them as KEY=value lines in SESSION_DIR/daemonrc, and
// oprofiled reads them when it starts. A row of op_setting_table gives a setting its option, its
// help and its line in the file.
#pragma once

#include "libop/base/buffer.h"
#include "libop/event/event.h"

#define OP_SETTINGS_FILE "daemonrc"
#define OP_DAEMON_TOPICS "all, sfile, arcs, samples, module, misc, ext, debug, record, convert"
#define OP_NO_VMLINUX "none"

enum { OP_SETTINGS_LIMIT = 32 << 10 }; // bytes in the file

enum op_setting {
	OP_SETTING_EVENTS,
	OP_SETTING_FREQUENCY,
	OP_SETTING_CALLGRAPH,
	OP_SETTING_SEPARATE,
	OP_SETTING_IMAGES,
	OP_SETTING_VMLINUX,
	OP_SETTING_RING_SIZE,
	OP_SETTING_GROUP,
	OP_SETTING_MEMORY, // milliseconds
	OP_SETTING_WALL,
	OP_SETTING_WALL_INTERVAL,
	OP_SETTING_SLICE,
	OP_SETTING_MAX_SIZE,
	OP_SETTING_MAX_AGE,
	OP_SETTING_PUSH,
	OP_SETTING_LABELS,
	OP_SETTING_PUSH_INTERVAL, // seconds, as in "15s"
	OP_SETTING_PUSH_TENANT,
	OP_SETTING_PUSH_CREDENTIALS,
	OP_SETTING_PUSH_CA,
	OP_SETTING_COUNT
};

struct op_setting_row {
	const char *key;
	const char *option;
	const char *argument;
	const char *help;
	// Checks a value, and gives the form to store, which the caller frees.
	struct op_error *(*normalise)(const char *text, char **stored);
	// An option with no argument that stands for one value, or NULL.
	const char *negation;
	const char *negation_value;
	const char *negation_help;
	char letter;
	bool is_optional; // the option may come without its argument
	bool is_list; // a repeated option adds items; otherwise the last one holds
};

extern const struct op_setting_row op_setting_table[OP_SETTING_COUNT];

// All zeros is every default.
struct op_settings {
	char *values[OP_SETTING_COUNT]; // NULL for the default
};

void op_settings_cleanup(struct op_settings *settings);
// "default" restores any setting's default. After an error the setting is unchanged.
OP_CHECK struct op_error *op_settings_set(struct op_settings *settings, enum op_setting setting,
					  const char *text);
// The value of a numeric setting, or 0 if it has its default.
uint64_t op_settings_number(const struct op_settings *settings, enum op_setting setting);
void op_settings_items(const struct op_settings *settings, enum op_setting setting,
		       op_strings *items);

struct op_store_limits {
	uint64_t slice_length;
	uint64_t max_size;
	uint64_t max_age;
};

// With the defaults filled in.
struct op_store_limits op_settings_store_limits(const struct op_settings *settings);
// Like op_event_list_build().
OP_CHECK struct op_error *op_settings_events(const struct op_settings *settings,
					     op_strings *notices, struct op_event_list *events);
// Checks the settings against each other and against this machine.
OP_CHECK struct op_error *op_settings_verify(const struct op_settings *settings);

OP_CHECK struct op_error *op_settings_parse(struct op_settings *settings, struct op_bytes text);
void op_settings_render(const struct op_settings *settings, struct op_buffer *out);
// A missing file leaves the defaults.
OP_CHECK struct op_error *op_settings_load(struct op_settings *settings, const char *session_dir);
OP_CHECK struct op_error *op_settings_save(const struct op_settings *settings,
					   const char *session_dir);
