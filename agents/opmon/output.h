// Where the samples go. Each of these reports its own failures.
#pragma once

#include "agents/common/process.h"
#include "agents/common/say.h"
#include "agents/opmon/hits.h"

#define op_monitor_say(...) op_own_say("smonitor: ", __VA_ARGS__)

struct op_gmon_naming {
	bool plain_name_taken; // -pg writes gmon.out
	bool with_pid;
};

// Writes a file for each module into the working directory. It reorders the hits.
void op_monitor_write_gmon(struct op_hits *hits, struct op_gmon_naming naming);
void op_monitor_write_slice(const struct op_hits *hits, struct op_own_process *process,
			    const struct op_own_modules *modules);
