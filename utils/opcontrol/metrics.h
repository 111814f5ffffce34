// The figures of opcontrol --status, for people and for monitoring systems.
#pragma once

#include <sys/types.h>

#include "libop/control/state.h"

struct opcontrol_health {
	pid_t pid; // 0 if no daemon is running, and then only the store has figures
	struct op_daemon_state state;
};

void opcontrol_health_as_text(const struct opcontrol_health *health, struct op_buffer *out);
void opcontrol_health_as_json(const struct opcontrol_health *health, struct op_buffer *out);
void opcontrol_health_as_prometheus(const struct opcontrol_health *health, struct op_buffer *out);
