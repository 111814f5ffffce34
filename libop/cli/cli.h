// What every command shares: options, messages and exit. This is the one part of libop that
// prints and exits, and only a command's own files may use it.
#pragma once

#include <popt.h>
#include <stdbool.h>

#include "libop/base/error.h"
#include "libop/base/vector.h"

struct op_command {
	const char *name;
	const char *arguments; // for the usage line: "[OPTION...] [PROFILE SPECIFICATION]"
	const char *summary; // one sentence
	const char *epilogue; // printed after the options, or NULL
	// Store results through `arg`, with POPT_ARG_ARGV for what may be repeated and `val` 0.
	// --help, --usage and --version are added, with -h, -?, -u and -v where those are free.
	const struct poptOption *options;
	bool stop_at_first_argument; // for commands that run another one
	// Words "--NAME=VALUE", with spaces between, or NULL. A bare "--NAME" stands for its word
	// instead of taking the next.
	const char *implied;
	int failure_status; // for op_cli_parse() to exit with, if not 1
};

// Parses the command line and returns the other arguments, NULL-terminated. They and the options'
// strings last until exit. Help and version exit 0; a bad option exits 1.
const char **op_cli_parse(const struct op_command *command, int argc, const char **argv);
void op_cli_print_help(void);

// Finds what a mistyped word was meant to be. Set `typed`, and consider each name in turn.
struct op_cli_guess {
	const char *typed;
	const char *nearest; // NULL if none is near
	size_t distance;
};

void op_cli_consider(struct op_cli_guess *guess, const char *name);

// "NAME: MESSAGE" on stderr, with control characters made harmless.
void op_cli_say(const char *format, ...) OP_PRINTF(1, 2);
// "NAME: warning: MESSAGE". Frees the error; NULL does nothing.
void op_cli_warn(struct op_error *error);
// Ends a command: prints and frees the error if there is one, flushes stdout, and gives the exit
// status, 0 or 1. A closed pipe on stdout is no error.
int op_cli_finish(struct op_error *error);

// For an option that has nothing left to do.
void op_cli_obsolete(const char *option, const char *reason);
// Splits each of a repeated option's values at its commas. `values` may be NULL.
void op_cli_split_lists(const char *const *values, op_strings *items);
// Keeps a closed stderr's number from going to another file. A launched command still finds it
// closed.
void op_cli_fill_standard_descriptors(void);
