// Sends the current session one interval after another, from where it left off.
#pragma once

#include "libop/control/settings.h"

struct op_sender {
	const char *session_dir;
	const struct op_settings *settings;
	int courier;
	int place_file;
	int lifeline; // hangs up when it is time to end
};

// Returns NULL once the lifeline hangs up. A new process may get past an error.
OP_CHECK struct op_error *op_sender_run(const struct op_sender *sender);
