#include "libop/control/settings.h"

#include <errno.h>

#include "libop/base/clock.h"
#include "libop/base/file.h"
#include "libop/base/text.h"
#include "libop/base/units.h"
#include "libop/control/checks.h"
#include "libop/control/readers.h"
#include "libop/control/push.h"
#include "libop/control/wall.h"

enum { DEFAULT_FREQUENCY = 99 };

void op_settings_cleanup(struct op_settings *settings)
{
	for (int setting = 0; setting < OP_SETTING_COUNT; setting++)
		free(op_take(&settings->values[setting]));
}

static bool is_blank(char letter)
{
	return letter == ' ' || letter == '\t';
}

struct op_error *op_settings_set(struct op_settings *settings, enum op_setting setting,
				 const char *text)
{
	op_auto_free char *stored = NULL;

	if (!*text)
		return op_error_new("the value is empty; give one, or 'default'");
	if (!op_equal(text, "default"))
		OP_TRY(op_setting_table[setting].normalise(text, &stored));
	if (stored && strpbrk(stored, "\r\n"))
		return op_error_new("a setting cannot hold a line break");
	// It would be lost when the file is read.
	if (stored && (is_blank(*stored) || is_blank(stored[strlen(stored) - 1])))
		return op_error_new("a setting cannot start or end with a blank; remove it");
	free(settings->values[setting]);
	settings->values[setting] = op_take(&stored);
	return NULL;
}

uint64_t op_settings_number(const struct op_settings *settings, enum op_setting setting)
{
	return settings->values[setting] ? strtoull(settings->values[setting], NULL, 10) : 0;
}

void op_settings_items(const struct op_settings *settings, enum op_setting setting,
		       op_strings *items)
{
	if (settings->values[setting])
		op_split_list(settings->values[setting], items);
}

struct op_store_limits op_settings_store_limits(const struct op_settings *settings)
{
	struct op_store_limits limits = { .slice_length = 600 * OP_SECOND,
					  .max_size = UINT64_C(2) << 30,
					  .max_age = 7 * (86400 * OP_SECOND) };
	char *const *values = settings->values;

	// The values were checked when they were set.
	if (values[OP_SETTING_SLICE])
		op_error_free(op_parse_duration(values[OP_SETTING_SLICE], 0, &limits.slice_length));
	if (values[OP_SETTING_MAX_SIZE])
		op_error_free(op_parse_size(values[OP_SETTING_MAX_SIZE], &limits.max_size));
	if (values[OP_SETTING_MAX_AGE])
		op_error_free(op_parse_duration(values[OP_SETTING_MAX_AGE], 0, &limits.max_age));
	return limits;
}

struct op_error *op_settings_events(const struct op_settings *settings, op_strings *notices,
				    struct op_event_list *events)
{
	const char *specs = settings->values[OP_SETTING_EVENTS];
	struct op_event_request request = {
		.specs = &specs,
		.spec_count = specs ? 1 : 0,
		.frequency = op_settings_number(settings, OP_SETTING_FREQUENCY),
		.default_frequency = DEFAULT_FREQUENCY,
	};

	if (settings->values[OP_SETTING_CALLGRAPH])
		request.stacks = op_settings_number(settings, OP_SETTING_CALLGRAPH) ? OP_STACKS_ON :
										      OP_STACKS_OFF;
	return op_event_list_build(&request, notices, events);
}

struct op_error *op_settings_verify(const struct op_settings *settings)
{
	const char *vmlinux = settings->values[OP_SETTING_VMLINUX];
	op_auto(op_event_list) struct op_event_list events = { 0 };
	op_auto(op_strings) op_strings notices = { 0 };
	gid_t group;

	OP_TRY(op_error_context(op_readers_find(settings->values[OP_SETTING_GROUP], &group),
				"--group"));
	if (vmlinux && !op_equal(vmlinux, OP_NO_VMLINUX))
		OP_TRY(op_error_context(op_check_vmlinux(vmlinux), "--vmlinux"));
	OP_TRY(op_push_verify(settings));
	OP_TRY(op_settings_events(settings, &notices, &events));
	return settings->values[OP_SETTING_WALL] ? op_wall_check_events(&events) : NULL;
}

static char *trim(char *text)
{
	while (is_blank(*text))
		text++;
	for (char *end = text + strlen(text); end > text && is_blank(end[-1]);)
		*--end = 0;
	return text;
}

// Takes the next line from `*rest`, whichever way it ends.
static char *next_line(char **rest)
{
	const char *end = *rest + strcspn(*rest, "\r\n");
	bool pair = op_after_prefix(end, "\r\n");
	char *line = strsep(rest, "\r\n");

	if (pair)
		++*rest;
	return trim(line);
}

static struct op_error *parse_line(struct op_settings *settings, char *line)
{
	if (!*line || *line == '#')
		return NULL;
	const char *key = trim(strsep(&line, "="));
	if (!line)
		return op_error_new("expected KEY=value");
	for (int setting = 0; setting < OP_SETTING_COUNT; setting++)
		if (op_equal(key, op_setting_table[setting].key))
			return op_error_context(op_settings_set(settings, setting, trim(line)),
						"%s", key);
	return op_error_new("there is no setting %.40s", key);
}

struct op_error *op_settings_parse(struct op_settings *settings, struct op_bytes text)
{
	if (!text.size)
		return NULL;
	if (memchr(text.data, 0, text.size))
		return op_error_new("it holds a NUL byte, so it is damaged or not UTF-8");
	op_auto_free char *copy = op_strndup((const char *)text.data, text.size);
	char *rest = (char *)op_after_prefix(copy, OP_BYTE_ORDER_MARK) ?: copy;
	for (unsigned number = 1; rest; number++)
		OP_TRY(op_error_context(parse_line(settings, next_line(&rest)), "line %u", number));
	return NULL;
}

void op_settings_render(const struct op_settings *settings, struct op_buffer *out)
{
	for (int setting = 0; setting < OP_SETTING_COUNT; setting++)
		if (settings->values[setting])
			op_buffer_printf(out, "%s=%s\n", op_setting_table[setting].key,
					 settings->values[setting]);
}

struct op_error *op_settings_load(struct op_settings *settings, const char *session_dir)
{
	op_auto_free char *path = op_format("%s/" OP_SETTINGS_FILE, session_dir);
	op_auto(op_buffer) struct op_buffer text = { 0 };

	if (access(path, F_OK) && errno == ENOENT)
		return NULL;
	OP_TRY(op_read_file(AT_FDCWD, path, OP_SETTINGS_LIMIT, &text));
	return op_error_remedy(
		op_error_context(op_settings_parse(settings, op_buffer_bytes(&text)), "%s", path),
		"correct the file, or delete it to restore the defaults");
}

struct op_error *op_settings_save(const struct op_settings *settings, const char *session_dir)
{
	op_auto_free char *path = op_format("%s/" OP_SETTINGS_FILE, session_dir);
	op_auto(op_buffer) struct op_buffer text = { 0 };

	op_settings_render(settings, &text);
	if (text.failed || text.size > OP_SETTINGS_LIMIT)
		return op_error_new("the settings exceed the limit of %d bytes; shorten the lists",
				    OP_SETTINGS_LIMIT);
	return op_replace_file(AT_FDCWD, path, 0600, op_buffer_bytes(&text));
}
