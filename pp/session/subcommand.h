// opsession's subcommands. Each is one file, declared here and listed in main.c.
#pragma once

#include "libop/cli/cli.h"

struct op_subcommand {
	struct op_command command; // its name is "opsession WORD"
	// Gets the arguments that are not options, NULL-terminated, and gives the exit status.
	int (*run)(const char *const *arguments);
};

extern const struct op_subcommand op_merge_subcommand, op_scale_subcommand;
extern const struct op_subcommand op_list_subcommand, op_diff_subcommand, op_stats_subcommand;
extern const struct op_subcommand op_dump_subcommand, op_check_subcommand, op_rm_subcommand;

// --session-dir, or NULL, for op_input_resolve().
extern const char *op_session_dir_option;
#define OP_SESSION_DIR_OPTION                                                 \
	{                                                                     \
		"session-dir", 0, POPT_ARG_STRING, &op_session_dir_option, 0, \
			"look for sessions' names in this directory", "DIR"   \
	}

#define OP_INPUT_HELP                                                                \
	"An INPUT is a session directory, which means its current session, or the\n" \
	"name of a session under --session-dir."
