// This process, as its slices describe it, and where they go. Needs libc alone, and keeps errno.
#pragma once

#include <limits.h>

#include "libop/session/samples.h"

enum { OP_OWN_COMMAND_LIMIT = 4096 };

struct op_own_process {
	struct op_process_id id;
	uint32_t parent;
	char command[OP_OWN_COMMAND_LIMIT]; // its words, with spaces between
	char session[PATH_MAX]; // absolute; "" if that would be too long
	bool under_operf; // operf chose the session
	// When the next slice starts. Set them again to leave out what came before.
	uint64_t since;
	uint64_t cpu_since; // on CLOCK_PROCESS_CPUTIME_ID
};

// Call it at start-up, before the program can change its directory or its environment. The session
// is $OP_RECORD_SESSION, else "current" in $OP_SESSION_DIR or ./oprofile_data. It creates nothing.
void op_own_process_init(struct op_own_process *process);
// Call it in the child of a fork. It is safe in a signal handler.
void op_own_process_forked(struct op_own_process *process);
