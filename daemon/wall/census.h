// Decides whose wall time is recorded, and finds the threads that no record has told us of.
#pragma once

#include "daemon/wall/threads.h"
#include "libop/control/wall.h"

struct op_wall_census {
	const struct op_wall_choice *choice; // NULL if every record is about a wanted process
	struct op_map processes; // the wanted ones, by tgid
};

// Whether a process that was just forked from `parent`, or called exec and so is its own parent,
// is wanted.
bool op_wall_census_admit(struct op_wall_census *census, uint32_t tgid, uint32_t parent);
// Adds and ends threads, so that they are those of the wanted processes. With `distrust`, the known
// ones are looked up again too.
void op_wall_census_take(struct op_wall_census *census, struct op_wall_threads *threads,
			 bool distrust, uint64_t time);
