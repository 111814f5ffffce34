#include "libop/cli/cli.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>

#include "libop/base/text.h"

enum { HELP = 1, USAGE, SHOW_VERSION };

static const struct op_command *running;
static poptContext context;

static const char *program_name(void)
{
	return running ? running->name : program_invocation_short_name;
}

static void exit_out_of_memory(void)
{
	fprintf(stderr, "%s: out of memory; free some, or raise the limit (ulimit -v)\n",
		program_name());
	_exit(EXIT_FAILURE);
}

static bool uses_letter(const struct poptOption *option, char letter)
{
	for (; option && (option->longName || option->shortName || option->arg); option++) {
		bool nested = (option->argInfo & POPT_ARG_MASK) == POPT_ARG_INCLUDE_TABLE;

		if (nested ? uses_letter(option->arg, letter) : option->shortName == letter)
			return true;
	}
	return false;
}

static char if_free(char letter)
{
	return uses_letter(running->options, letter) ? (char)0 : letter;
}

void op_cli_print_help(void)
{
	printf("%s: %s\n\n", running->name, running->summary);
	poptPrintHelp(context, stdout, 0);
	if (running->epilogue)
		printf("\n%s\n", running->epilogue);
}

static _Noreturn void answer(int request)
{
	if (request == HELP)
		op_cli_print_help();
	else if (request == USAGE)
		poptPrintUsage(context, stdout, 0);
	else
		printf("%s: oprofile %s compiled on %s (opscope)\n", running->name, PACKAGE_VERSION,
		       __DATE__);
	exit(op_cli_finish(NULL));
}

// A copy of the words with the implied value filled in. It lasts until exit.
static const char **imply_value(const char *implied, int argc, const char **argv)
{
	static const char **volatile words;
	op_auto_free char *bare = op_strndup(implied, strcspn(implied, "="));

	words = op_alloc(argc + 1, sizeof(*argv));
	for (int i = 0; i < argc; i++)
		words[i] = op_equal(argv[i], bare) ? implied : argv[i];
	return words;
}

const char **op_cli_parse(const struct op_command *command, int argc, const char **argv)
{
	static struct poptOption table[] = {
		{ NULL, 0, POPT_ARG_INCLUDE_TABLE, NULL, 0, NULL, NULL },
		{ "help", 'h', POPT_ARG_NONE, NULL, HELP, "show this help", NULL },
		{ "usage", 'u', POPT_ARG_NONE, NULL, USAGE, "list the options briefly", NULL },
		{ "version", 'v', POPT_ARG_NONE, NULL, SHOW_VERSION, "show the version", NULL },
		{ NULL, '?', POPT_ARG_NONE | POPT_ARGFLAG_DOC_HIDDEN, NULL, HELP, NULL, NULL },
		POPT_TABLEEND
	};
	static const char *no_arguments[] = { NULL };

	running = command;
	op_on_out_of_memory(exit_out_of_memory);
	table[0].arg = (void *)command->options;
	for (struct poptOption *option = table + 1; option->longName; option++)
		option->shortName = if_free(option->shortName);
	// A subcommand parses again, and the first arguments must last too.
	static poptContext volatile outer __attribute__((unused));
	outer = context;
	context = poptGetContext(
		command->name, argc,
		command->implied ? imply_value(command->implied, argc, argv) : argv, table,
		command->stop_at_first_argument ? POPT_CONTEXT_POSIXMEHARDER : 0);
	poptSetOtherOptionHelp(context, command->arguments);
	int result = poptGetNextOpt(context);
	if (result > 0)
		answer(result);
	if (result < -1) {
		op_cli_say("%s: %s; see '%s --help'", poptBadOption(context, 0),
			   poptStrerror(result), command->name);
		exit(command->bad_option_status ?: EXIT_FAILURE);
	}
	const char **arguments = poptGetArgs(context);
	// Another command's words stay as they were typed.
	if (arguments && command->implied && command->stop_at_first_argument) {
		const char **typed = argv + argc;

		while (*arguments++)
			typed--;
		return typed;
	}
	return arguments ? arguments : no_arguments;
}

void op_cli_say(const char *format, ...)
{
	op_auto(op_buffer) struct op_buffer text = { 0 };
	va_list args;

	va_start(args, format);
	op_auto_free char *message = op_vformat(format, args);
	va_end(args);
	char *rest = message;
	for (char *line; (line = strsep(&rest, "\n"));) {
		op_append_printable(&text, line);
		op_buffer_text(&text, "\n");
	}
	fprintf(stderr, "%s: %s", program_name(), op_buffer_as_text(&text));
}

void op_cli_warn(struct op_error *error)
{
	if (error)
		op_cli_say("warning: %s", error->message);
	op_error_free(error);
}

int op_cli_finish(struct op_error *error)
{
	if ((fflush(stdout) || ferror(stdout)) && !error && errno != EPIPE)
		error = op_error_sys(errno, "cannot write the output");
	if (!error)
		return EXIT_SUCCESS;
	op_cli_say("%s", error->message);
	op_error_free(error);
	return EXIT_FAILURE;
}

void op_cli_obsolete(const char *option, const char *reason)
{
	op_cli_say("ignoring %s: %s", option, reason);
}

void op_cli_split_lists(const char *const *values, op_strings *items)
{
	for (; values && *values; values++)
		op_split_list(*values, items);
}

void op_cli_fill_standard_descriptors(void)
{
	int fd;

	while ((fd = open("/dev/null", O_RDWR | O_CLOEXEC)) >= 0 && fd <= STDERR_FILENO)
		continue;
	op_descriptor_cleanup(&fd);
}
