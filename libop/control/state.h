// The daemon's reply to a status request: a line of numbers, then the settings that it uses.
#pragma once

#include "libop/base/buffer.h"

enum op_figure {
	OP_FIGURE_SAMPLING, // 0 while paused
	OP_FIGURE_SUPERVISED, // 1 under a service manager
	OP_FIGURE_UPTIME,
	OP_FIGURE_RATE, // of the first event that has a frequency, in millihertz
	OP_FIGURE_SAMPLES,
	OP_FIGURE_LOST_SAMPLES,
	OP_FIGURE_LOST_RECORDS,
	OP_FIGURE_CPU_TIME, // with that of its ended children
	OP_FIGURE_RESIDENT,
	OP_FIGURE_DISK_USED, // by the current session
	OP_FIGURE_OLDEST, // its start on the wall clock, or 0 if it is empty
	OP_FIGURE_PUSHED, // the wall time up to which all is pushed, or 0
	OP_FIGURE_COUNT
};

// Times are in nanoseconds, sizes in bytes, and sums run from the daemon's start.
struct op_daemon_state {
	uint64_t figures[OP_FIGURE_COUNT];
};

void op_daemon_state_render(const struct op_daemon_state *state, struct op_buffer *out);
// Gives what follows the line, or NULL if the reply does not start with one.
const char *op_daemon_state_parse(const char *reply, struct op_daemon_state *state);
