// Keeps oppush running beside the daemon, without ever waiting for it. It gets the settings on a
// pipe, and ends when that pipe closes, so it cannot outlive the daemon.
#pragma once

#include <sys/types.h>

#include "libop/control/settings.h"

// All zeros has no child yet.
struct oprofiled_pusher {
	pid_t child;
	bool has_lifeline;
	int lifeline;
	uint64_t started;
	uint64_t pause; // before the next start
	uint64_t next_start;
};

// Starts the child if the settings ask for one and it is due. Call it often.
void oprofiled_pusher_tend(struct oprofiled_pusher *pusher, const char *session_dir,
			   const struct op_settings *settings);
// Tells the child to end. Further tending starts another.
void oprofiled_pusher_dismiss(struct oprofiled_pusher *pusher);
