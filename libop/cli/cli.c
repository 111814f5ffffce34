#include "libop/cli/cli.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>

#include "libop/base/text.h"
#include "libop/cli/meter.h"

enum { HELP = 1, USAGE, SHOW_VERSION };
enum { NEAR = 2 }; // the most letters by which a typing slip differs

static const struct op_command *running;
static poptContext context;
static struct poptOption all_options[] = {
	{ NULL, 0, POPT_ARG_INCLUDE_TABLE, NULL, 0, NULL, NULL },
	{ "help", 'h', POPT_ARG_NONE, NULL, HELP, "show this help", NULL },
	{ "usage", 'u', POPT_ARG_NONE, NULL, USAGE, "list the options briefly", NULL },
	{ "version", 'v', POPT_ARG_NONE, NULL, SHOW_VERSION, "show the version", NULL },
	{ NULL, '?', POPT_ARG_NONE | POPT_ARGFLAG_DOC_HIDDEN, NULL, HELP, NULL, NULL },
	POPT_TABLEEND
};

static const char *program_name(void)
{
	return running ? running->name : program_invocation_short_name;
}

static void exit_out_of_memory(void)
{
	op_meter_stop();
	fprintf(stderr, "%s: out of memory; free some, or raise the limit (ulimit -v)\n",
		program_name());
	_exit(EXIT_FAILURE);
}

static bool is_end(const struct poptOption *option)
{
	return !option || !(option->longName || option->shortName || option->arg);
}

static bool is_table(const struct poptOption *option)
{
	return (option->argInfo & POPT_ARG_MASK) == POPT_ARG_INCLUDE_TABLE;
}

static bool uses_letter(const struct poptOption *option, char letter)
{
	for (; !is_end(option); option++)
		if (is_table(option) ? uses_letter(option->arg, letter) :
				       option->shortName == letter)
			return true;
	return false;
}

static char if_free(char letter)
{
	return uses_letter(running->options, letter) ? (char)0 : letter;
}

// popt would show a repeatable option as "--NAME VALUE", which is wrong if the value is optional.
static struct poptOption *copy_for_help(const struct poptOption *table)
{
	size_t count = 0;

	while (!is_end(table ? table + count : NULL))
		count++;
	struct poptOption *copy = op_alloc(count + 1, sizeof(*copy));
	for (size_t i = 0; i < count; i++) {
		copy[i] = table[i];
		if (is_table(table + i))
			copy[i].arg = copy_for_help(table[i].arg);
		else if ((table[i].argInfo & POPT_ARG_MASK) == POPT_ARG_ARGV)
			copy[i].argInfo = (table[i].argInfo & ~POPT_ARG_MASK) | POPT_ARG_STRING;
	}
	return copy;
}

static void free_copy(struct poptOption *copy)
{
	for (const struct poptOption *option = copy; !is_end(option); option++)
		if (is_table(option))
			free_copy(option->arg);
	free(copy);
}

static void print_options(void (*print)(poptContext, FILE *, int))
{
	struct poptOption *copy = copy_for_help(all_options);
	poptContext help =
		poptGetContext(running->name, 1, (const char *[]){ running->name, NULL }, copy, 0);

	poptSetOtherOptionHelp(help, running->arguments);
	print(help, stdout, 0);
	poptFreeContext(help);
	free_copy(copy);
}

void op_cli_print_help(void)
{
	printf("%s: %s\n\n", running->name, running->summary);
	print_options(poptPrintHelp);
	if (running->epilogue)
		printf("\n%s\n", running->epilogue);
	printf("\nSee %.*s(1) and opscope(7).\n", (int)strcspn(running->name, " "), running->name);
}

static _Noreturn void finish_early(struct op_error *error)
{
	exit(op_cli_finish(error) ? running->failure_status ?: EXIT_FAILURE : EXIT_SUCCESS);
}

static _Noreturn void answer(int request)
{
	if (request == HELP)
		op_cli_print_help();
	else if (request == USAGE)
		print_options(poptPrintUsage);
	else
		printf("%s: oprofile %s compiled on %s (opscope)\n", running->name, PACKAGE_VERSION,
		       __DATE__);
	finish_early(NULL);
}

void op_cli_consider(struct op_cli_guess *guess, const char *name)
{
	size_t length = strlen(guess->typed);
	size_t distance = op_edit_distance(guess->typed, name);

	// The start of a name is as near as a slip of one letter.
	if (length > 2 && op_after_prefix(name, guess->typed))
		distance = OP_MIN(distance, 1);
	if (distance < (guess->nearest ? guess->distance : OP_MIN(length / 2 + 1, NEAR + 1))) {
		guess->nearest = name;
		guess->distance = distance;
	}
}

static void consider_options(struct op_cli_guess *guess, const struct poptOption *option)
{
	for (; !is_end(option); option++)
		if (is_table(option))
			consider_options(guess, option->arg);
		else if (option->longName)
			op_cli_consider(guess, option->longName);
}

static struct op_error *bad_option(int code)
{
	const char *word = poptBadOption(context, 0);
	const char *name = word + strspn(word, "-");
	op_auto_free char *typed = op_strndup(name, strcspn(name, "="));
	struct op_cli_guess guess = { .typed = typed };
	struct op_error *error = op_error_new("%s: %s", word, poptStrerror(code));

	if (code == POPT_ERROR_BADOPT && strlen(typed) > 1)
		consider_options(&guess, all_options);
	if (guess.nearest)
		return op_error_remedy(error, "did you mean --%s?", guess.nearest);
	return op_error_remedy(error, "see '%s --help'", running->name);
}

static void do_nothing(int number __attribute__((unused)))
{
}

// Has the write fail instead. Unlike an ignored signal, a handled one is not passed on by exec.
static void survive(int number)
{
	if (signal(number, do_nothing) == SIG_IGN)
		signal(number, SIG_IGN);
}

static const char *with_value(const char *implied, const char *word)
{
	size_t length = strlen(word);

	for (const char *at = implied; *at; at += strspn(at, " ")) {
		size_t size = strcspn(at, " ");

		if (length == strcspn(at, "=") && !strncmp(at, word, length))
			return op_strndup(at, size);
		at += size;
	}
	return word;
}

// A copy of the words with the implied value filled in. It lasts until exit.
static const char **imply_value(const char *implied, int argc, const char **argv)
{
	static const char **volatile words;

	words = op_alloc(argc + 1, sizeof(*argv));
	for (int i = 0; i < argc; i++)
		words[i] = with_value(implied, argv[i]);
	return words;
}

const char **op_cli_parse(const struct op_command *command, int argc, const char **argv)
{
	static const char *no_arguments[] = { NULL };

	running = command;
	op_on_out_of_memory(exit_out_of_memory);
	survive(SIGPIPE);
	survive(SIGXFSZ);
	all_options[0].arg = (void *)command->options;
	for (struct poptOption *option = all_options + 1; option->longName; option++)
		option->shortName = if_free(option->shortName);
	// A subcommand parses again, and the first arguments must last too.
	static poptContext volatile outer __attribute__((unused));
	outer = context;
	context = poptGetContext(
		command->name, argc,
		command->implied ? imply_value(command->implied, argc, argv) : argv, all_options,
		command->stop_at_first_argument ? POPT_CONTEXT_POSIXMEHARDER : 0);
	int result = poptGetNextOpt(context);
	if (result > 0)
		answer(result);
	if (result < -1)
		finish_early(bad_option(result));
	const char **arguments = poptGetArgs(context);
	op_cli_warn(op_meter_start(command->name));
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
	op_buffer_printf(&text, "%s: ", program_name());
	char *rest = message;
	for (char *line; (line = strsep(&rest, "\n"));) {
		op_append_printable(&text, line);
		op_buffer_text(&text, "\n");
	}
	op_meter_print(op_buffer_as_text(&text));
}

void op_cli_warn(struct op_error *error)
{
	if (error)
		op_cli_say("warning: %s", error->message);
	op_error_free(error);
}

// A reader that has seen enough, such as head, is no failure.
static bool reader_has_left(void)
{
	struct pollfd output = { .fd = STDOUT_FILENO };

	return poll(&output, 1, 0) > 0 && output.revents & (POLLERR | POLLHUP);
}

static struct op_error *flush_output(void)
{
	// After an earlier failure, errno may be about something else.
	int code = fflush(stdout) ? errno : 0;

	if (!ferror(stdout) || reader_has_left())
		return NULL;
	return code ? op_error_sys(code, "cannot write the output") :
		      op_error_new("cannot write the output; check for a full disk");
}

int op_cli_finish(struct op_error *error)
{
	op_meter_phase(NULL);
	op_auto(op_error) struct op_error *unwritten = flush_output();
	if (error && error->code == EPIPE && reader_has_left())
		op_error_free(op_take(&error));
	error = error ?: op_take(&unwritten);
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
