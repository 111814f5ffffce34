// The options for wall time that operf and opcontrol share.
#pragma once

#include "libop/event/event.h"

#define OP_WALL_EVENT "wall"
#define OP_WALL_INTERVAL_HELP "mean time between looks at sleeping threads (default: 4ms)"

// Whose wall time is recorded, out of a whole machine. All zeros is nobody's.
struct op_wall_choice {
	op_strings programs; // absolute paths
	op_strings cgroups;
	op_u32_vector tgids;
};

// Adds a list of /PROGRAM, tgid:PID and cgroup:PATH. Links in a program's path are resolved.
OP_CHECK struct op_error *op_wall_choice_parse(const char *list, struct op_wall_choice *choice);
void op_wall_choice_cleanup(struct op_wall_choice *choice);

// NULL gives the default. A bare number counts milliseconds.
OP_CHECK struct op_error *op_wall_interval_parse(const char *text, uint64_t *interval);
// The first event's samples stand for running time, so it must count that.
OP_CHECK struct op_error *op_wall_check_events(const struct op_event_list *events);
