// The processes whose memory is traced, and how much of each there is time to read.
#pragma once

#include "daemon/memory/endings.h"
#include "daemon/memory/subject.h"
#include "daemon/memory/trace.h"

struct op_roster {
	struct op_memory_trace_options options;
	struct op_reading reading;
	struct op_endings endings;
	struct op_map subjects; // by tgid
	uint32_t machine; // its id as an owner
	struct op_cgroup_mount mount; // these two are for options.cgroup
	char *cgroup_directory;
	uint64_t own_peak; // the command's before its exec was no higher
	bool command_has_children;
	// The budget, in nanoseconds of this thread's CPU time.
	int64_t credit;
	uint64_t credited; // when
	uint64_t cpu_time; // after the last reading
	bool told_of_budget;
};

void op_roster_init(struct op_roster *roster, const struct op_memory_trace_options *options);
void op_roster_cleanup(struct op_roster *roster);
// Takes the news's strings.
void op_roster_learn(struct op_roster *roster, struct op_news *news, size_t count);
void op_roster_read(struct op_roster *roster);
// Ends every series.
void op_roster_end(struct op_roster *roster);
