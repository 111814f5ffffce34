// What the daemon keeps in its session directory besides sessions, any of which may be removed
// while it runs.
#pragma once

#include <sys/types.h>

#include "libop/control/settings.h"

struct oprofiled_home {
	const char *session_dir;
	uid_t owner;
	int lock; // open until the process ends, which tells opcontrol that the daemon has gone
	uint64_t next_check;
	bool damaged; // at the last check
};

// Creates the directory if need be, and locks it.
OP_CHECK struct op_error *oprofiled_home_take(struct oprofiled_home *home, const char *session_dir);
// Looks about once a second, and gives whoever is removing things a moment to finish.
bool oprofiled_home_needs_repair(struct oprofiled_home *home);
// Puts back the directory, the lock and the settings. The error's code is EBUSY if another
// recorder or another user has taken the directory.
OP_CHECK struct op_error *oprofiled_home_restore(struct oprofiled_home *home,
						 const struct op_settings *settings);

// Whether this process holds the lock, and the socket and the directories are there.
bool oprofiled_home_is_whole(const char *session_dir);
