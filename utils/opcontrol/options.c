#include "utils/opcontrol/options.h"

#include "libop/base/text.h"
#include "libop/cli/cli.h"
#include "libop/control/checks.h"
#include "libop/session/layout.h"

static const char not_given[] = ""; // popt stores NULL for an optional value that is left out

static const char *const obsolete_names[] = {
	"buffer-size", "buffer-watershed", "cpu-buffer-size",	"kernel-range",
	"xen",	       "active-domains",   "s390hwsampbufsize",
};

static struct {
	int actions[OPCONTROL_ACTION_COUNT];
	const char *save_name, *session_dir, *verbose, *format;
	const char **values[OP_SETTING_COUNT];
	int negated[OP_SETTING_COUNT];
	const char *obsolete[OP_LENGTH(obsolete_names)];
} given = { .verbose = not_given };

#define ACTION(name, letter, action, help)                                         \
	{                                                                          \
		name, letter, POPT_ARG_NONE, &given.actions[action], 0, help, NULL \
	}

static struct poptOption action_table[] = {
	ACTION("start", 's', OPCONTROL_START, "start the daemon if need be, and sample"),
	ACTION("start-daemon", 0, OPCONTROL_START_DAEMON, "start the daemon, paused"),
	ACTION("dump", 'd', OPCONTROL_DUMP, "wait until everything so far can be reported"),
	ACTION("stop", 't', OPCONTROL_STOP, "dump, and pause sampling"),
	ACTION("shutdown", 'h', OPCONTROL_SHUTDOWN, "stop, and end the daemon"),
	ACTION("reset", 0, OPCONTROL_RESET, "erase the current session and closed JIT logs"),
	{ "save", 0, POPT_ARG_STRING, &given.save_name, 0, "rename the current session", "NAME" },
	ACTION("status", 0, OPCONTROL_STATUS, "show the daemon's state, settings and cost"),
	ACTION("list-events", 'l', OPCONTROL_LIST_EVENTS, "list this machine's events"),
	ACTION("setup", 0, OPCONTROL_SETUP, "only save the settings; may be left out"),
	ACTION("init", 0, OPCONTROL_INIT, "obsolete; ignored"),
	ACTION("deinit", 0, OPCONTROL_DEINIT, "obsolete; the same as --shutdown"),
	POPT_TABLEEND
};

static struct poptOption setting_table[2 * (size_t)OP_SETTING_COUNT + 1];
static struct poptOption obsolete_table[OP_LENGTH(obsolete_names) + 1];

static const struct poptOption table[] = {
	{ "session-dir", 0, POPT_ARG_STRING, &given.session_dir, 0,
	  "the daemon's directory (default: $" OP_SESSION_DIR_VARIABLE
	  ", else " OP_DAEMON_SESSION_DIR ")",
	  "DIR" },
	{ "format", 0, POPT_ARG_STRING, &given.format, 0,
	  "print --status as: text (default), json, prometheus", "FORMAT" },
	{ "verbose", 'V', POPT_ARG_STRING | POPT_ARGFLAG_OPTIONAL, &given.verbose, 0,
	  "when starting, log any of: " OP_DAEMON_TOPICS, "LIST" },
	{ NULL, 0, POPT_ARG_INCLUDE_TABLE, action_table, 0, "Actions (one at a time):", NULL },
	{ NULL, 0, POPT_ARG_INCLUDE_TABLE, setting_table, 0,
	  "Settings (saved for the daemon's next start; 'default' restores one):", NULL },
	{ NULL, 0, POPT_ARG_INCLUDE_TABLE, obsolete_table, 0, NULL, NULL },
	POPT_TABLEEND
};

static const struct op_command opcontrol = {
	.name = "opcontrol",
	.arguments = "[ACTION] [SETTING...]",
	.summary = "Control the daemon that profiles the whole machine.",
	.epilogue = "Example: opcontrol --start; sleep 10; opcontrol --dump; opreport -l",
	.options = table,
	.implied = OP_MEMORY_IMPLIED,
};

static void fill_tables(void)
{
	struct poptOption *next = setting_table;

	for (int setting = 0; setting < OP_SETTING_COUNT; setting++) {
		const struct op_setting_row *row = &op_setting_table[setting];

		*next++ = (struct poptOption){
			.longName = row->option,
			.shortName = row->letter,
			.argInfo = POPT_ARG_ARGV | (row->is_optional ? POPT_ARGFLAG_OPTIONAL : 0),
			.arg = &given.values[setting],
			.descrip = row->help,
			.argDescrip = row->argument
		};
		if (row->negation)
			*next++ = (struct poptOption){ .longName = row->negation,
						       .arg = &given.negated[setting],
						       .descrip = row->negation_help };
	}
	for (size_t i = 0; i < OP_LENGTH(obsolete_names); i++)
		obsolete_table[i] =
			(struct poptOption){ .longName = obsolete_names[i],
					     .argInfo = POPT_ARG_STRING | POPT_ARGFLAG_DOC_HIDDEN,
					     .arg = &given.obsolete[i] };
}

static const char *action_name(enum opcontrol_action action)
{
	const struct poptOption *option = action_table;

	while (option->longName && option->arg != &given.actions[action])
		option++;
	return option->longName ? option->longName : "save";
}

static struct op_error *choose_action(struct opcontrol_options *options)
{
	given.actions[OPCONTROL_SAVE] = given.save_name != NULL;
	for (int action = OPCONTROL_SETUP + 1; action < OPCONTROL_ACTION_COUNT; action++) {
		if (!given.actions[action])
			continue;
		if (options->action != OPCONTROL_SETUP)
			return op_error_new("--%s and --%s are both actions; give one at a time",
					    action_name(options->action), action_name(action));
		options->action = action;
	}
	options->save_name = given.save_name;
	return given.save_name ? op_session_check_name(given.save_name) : NULL;
}

static struct op_error *take_setting(struct opcontrol_options *options, enum op_setting setting)
{
	const struct op_setting_row *row = &op_setting_table[setting];
	op_auto(op_buffer) struct op_buffer text = { 0 };

	if (given.values[setting] && given.negated[setting])
		return op_error_new("--%s contradicts --%s; give one of them", row->option,
				    row->negation);
	if (!given.values[setting] && !given.negated[setting])
		return NULL;
	if (given.negated[setting])
		op_buffer_text(&text, row->negation_value);
	for (const char **value = given.values[setting]; value && *value; value++) {
		if (!row->is_list)
			op_buffer_clear(&text);
		op_buffer_printf(&text, "%s%s", text.size ? "," : "", *value);
	}
	options->changed[setting] = options->any_changed = true;
	return op_error_context(
		op_settings_set(&options->changes, setting, op_buffer_as_text(&text)), "--%s",
		row->option);
}

static bool is_start(enum opcontrol_action action)
{
	return action == OPCONTROL_START || action == OPCONTROL_START_DAEMON;
}

static struct op_error *take_verbose(struct opcontrol_options *options)
{
	op_auto(op_strings) op_strings topics = { 0 };

	if (given.verbose == not_given)
		return NULL;
	if (!is_start(options->action))
		return op_error_new(
			"--verbose is not saved; give it with --start or --start-daemon");
	options->verbose = given.verbose ? given.verbose : "all";
	op_split_list(options->verbose, &topics);
	return op_error_context(op_check_choices(&topics, OP_DAEMON_TOPICS), "--verbose");
}

static struct op_error *take_format(struct opcontrol_options *options)
{
	if (!given.format)
		return NULL;
	if (options->action != OPCONTROL_STATUS)
		return op_error_new("--format goes only with --status");
	if (op_equal(given.format, "json"))
		options->format = OPCONTROL_JSON;
	else if (op_equal(given.format, "prometheus"))
		options->format = OPCONTROL_PROMETHEUS;
	else if (!op_equal(given.format, "text"))
		return op_error_new("--format: '%s' is unknown; choose from text, json, prometheus",
				    given.format);
	return NULL;
}

static void note_what_is_ignored(const struct opcontrol_options *options)
{
	bool any = false;

	for (size_t i = 0; i < OP_LENGTH(obsolete_names); i++) {
		op_auto_free char *option = op_format("--%s", obsolete_names[i]);

		if (given.obsolete[i])
			op_cli_obsolete(option, "it belonged to OProfile's old kernel module");
		any |= given.obsolete[i] != NULL;
	}
	if (given.session_dir && options->action == OPCONTROL_SETUP && !options->any_changed &&
	    !any)
		op_cli_say("--session-dir is not saved; give it to every call, or set "
			   "$" OP_SESSION_DIR_VARIABLE);
}

struct op_error *opcontrol_options_parse(int argc, const char **argv,
					 struct opcontrol_options *options)
{
	fill_tables();
	const char **arguments = op_cli_parse(&opcontrol, argc, argv);
	if (argc < 2) {
		op_cli_print_help();
		exit(op_cli_finish(NULL));
	}
	if (*arguments)
		return op_error_new("unexpected argument '%s'; see 'opcontrol --help'", *arguments);
	if (given.session_dir && !*given.session_dir)
		return op_error_new("--session-dir: the name is empty; give a directory");
	options->session_dir = op_session_dir(given.session_dir, OP_DAEMON_SESSION_DIR);
	OP_TRY(choose_action(options));
	for (int setting = 0; setting < OP_SETTING_COUNT; setting++)
		OP_TRY(take_setting(options, setting));
	if (options->any_changed && options->action != OPCONTROL_SETUP &&
	    !is_start(options->action))
		return op_error_new("--%s takes no settings; give them alone, or with --start",
				    action_name(options->action));
	OP_TRY(take_verbose(options));
	OP_TRY(take_format(options));
	note_what_is_ignored(options);
	return NULL;
}

void opcontrol_options_cleanup(struct opcontrol_options *options)
{
	free(options->session_dir);
	op_settings_cleanup(&options->changes);
}
