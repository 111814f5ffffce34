// opsession list: a line for each session.
#include "libop/base/clock.h"
#include "libop/base/file.h"
#include "libop/base/text.h"
#include "libop/session/layout.h"
#include "pp/session/shared.h"
#include "pp/sum/input.h"

static const char *format_name;

static const struct poptOption options[] = { { "format", 0, POPT_ARG_STRING, &format_name, 0,
					       OP_TABLE_FORMATS, "FORMAT" },
					     OP_SESSION_DIR_OPTION,
					     POPT_TABLEEND };

// Sessions from several places may share a name, so people then see their paths.
static void add_fields(struct op_table *table, bool paths)
{
	op_table_add_field(table, OP_FIELD_TEXT, paths ? NULL : "session", "session");
	op_table_add_field(table, OP_FIELD_TEXT, paths ? "session" : NULL, "path");
	op_table_add_field(table, OP_FIELD_TEXT, "started", "started");
	op_table_add_field(table, OP_FIELD_TEXT, "length", NULL);
	op_table_add_field(table, OP_FIELD_OPTIONAL, NULL, "start_ns");
	op_table_add_field(table, OP_FIELD_OPTIONAL, NULL, "elapsed_ns");
	op_table_add_field(table, OP_FIELD_AMOUNT, "samples", "samples");
	op_table_add_field(table, OP_FIELD_OPTIONAL, "lost", "lost_samples");
	op_table_add_field(table, OP_FIELD_TEXT, "size", NULL);
	op_table_add_field(table, OP_FIELD_NUMBER, NULL, "bytes");
	op_table_add_field(table, OP_FIELD_TEXT, "events", "events");
	op_table_add_field(table, OP_FIELD_TEXT, "command", "command");
}

static uint64_t size_of(const struct op_profile *profile)
{
	uint64_t size = 0;

	op_each_id(id, &profile->slices) {
		op_auto(op_strings) op_strings names = { 0 };
		const char *slice = profile->slices.items[id].path;

		op_error_free(op_list_directory(AT_FDCWD, slice, &names));
		op_vector_each(name, &names) {
			op_auto_free char *path = op_format("%s/%s", slice, *name);
			struct stat status;

			size += lstat(path, &status) ? 0 : status.st_size;
		}
	}
	return size;
}

static struct op_quantity format_date(uint64_t wall_time)
{
	struct op_quantity date = { "" };
	time_t seconds = op_to_timespec(wall_time).tv_sec;
	struct tm parts;

	if (wall_time && gmtime_r(&seconds, &parts))
		strftime(date.text, sizeof(date.text), "%FT%TZ", &parts);
	return date;
}

static struct op_error *add_session(struct op_table *table, const char *word, const char *directory)
{
	op_auto(op_input) struct op_input input = { 0 };
	op_auto(op_profile) struct op_profile *profile = NULL;
	op_auto(op_buffer) struct op_buffer events = { 0 };

	OP_TRY(op_input_resolve(&input, word, directory));
	OP_TRY(op_input_load(&input, (struct op_load_options){ 0 }, &profile));
	if (profile->warnings.count)
		op_cli_say("warning: %s", profile->warnings.items[0]);
	op_each_id(id, &profile->events)
		op_buffer_printf(&events, "%s%s", id > 1 ? "," : "",
				 profile->events.items[id].info.name);

	const struct op_recording *recording = &profile->recording;
	uint64_t size = size_of(profile);
	union op_cell *cell = op_table_add_row(table, 0);
	cell++->text = op_table_string(table, op_basename(input.path));
	cell++->text = op_table_string(table, input.path);
	cell++->text = op_table_string(table, format_date(recording->start).text);
	cell++->text = op_table_string(
		table, recording->measured ? op_format_duration(recording->elapsed).text : "");
	cell++->amount = recording->measured ? recording->start : OP_ABSENT;
	cell++->amount = recording->measured ? recording->elapsed : OP_ABSENT;
	cell++->amount = op_profile_sample_count(profile);
	cell++->amount = recording->measured ? recording->lost_samples : OP_ABSENT;
	cell++->text = op_table_string(table, op_format_size(size).text);
	cell++->amount = size;
	cell++->text = op_table_string(table, op_buffer_as_text(&events));
	cell->text = op_table_string(table, op_profile_property(profile, OP_PROPERTY_COMMAND));
	return NULL;
}

// One session that cannot be read does not hide the others.
static struct op_error *add_directory(struct op_table *table, const char *directory)
{
	op_auto(op_strings) op_strings names = { 0 };

	OP_TRY(op_error_remedy(op_session_list(directory, &names),
			       "give a directory that operf recorded into"));
	op_vector_each(name, &names) {
		op_auto_free char *word = op_format("session:%s", *name);

		op_cli_warn(add_session(table, word, directory));
	}
	return NULL;
}

static struct op_error *run_list(const char *const *words)
{
	op_auto_free char *by_default = op_session_dir(op_session_dir_option, NULL);
	op_auto(op_table) struct op_table table = { 0 };
	op_auto(op_buffer) struct op_buffer out = { 0 };
	struct op_json json = { .out = &out };
	enum op_table_format format;

	OP_TRY(op_table_format_parse(format_name, OP_TABLE_FORMATS, &format));
	add_fields(&table, words[0] && words[1]);
	if (!*words)
		OP_TRY(add_directory(&table, by_default));
	for (; *words; words++) {
		op_auto_free char *samples = op_format("%s/samples", *words);

		OP_TRY(access(samples, F_OK) ? add_session(&table, *words, by_default) :
					       add_directory(&table, *words));
	}
	if (format == OP_TABLE_JSON)
		op_table_begin_json(&json, "list");
	op_table_render(&json, &table, format);
	return op_report_write(NULL, &out);
}

static int run(const char *const *words)
{
	return op_cli_finish(run_list(words));
}

const struct op_subcommand op_list_subcommand = {
	{ .name = "opsession list",
	  .arguments = "[OPTION...] [SESSION DIRECTORY or SESSION...]",
	  .summary = "Show when each session was recorded, of what, and its size.",
	  .options = options },
	run
};
