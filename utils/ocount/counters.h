// The kernel's counters: one for each event on each CPU or thread.
#pragma once

#include "libop/event/event.h"
#include "utils/ocount/options.h"
#include "utils/ocount/table.h"

struct ocount_counter {
	int fd; // -1 on a CPU that lacks the event
	struct ocount_reading last;
};

struct ocount_site {
	uint32_t id; // of the CPU or thread
	struct ocount_counter counters[OP_EVENT_LIMIT];
};

struct ocount_task {
	pid_t id;
	uint64_t start; // tells it from a later task with that id
};

// Set `options` and `events`, and leave the rest zero.
struct ocount_counters {
	const struct ocount_options *options;
	const struct op_event_list *events;
	OP_VECTOR(struct ocount_site) sites;
	OP_VECTOR(struct ocount_task) tasks; // of -p or -r
};

// `command` is the pid of the held command, if there is one. Its counters start at its exec.
OP_CHECK struct op_error *ocount_counters_open(struct ocount_counters *counters, pid_t command);
// Starts the counters of the other modes.
OP_CHECK struct op_error *ocount_counters_start(const struct ocount_counters *counters);
// Replaces the table's rows with what has been counted since the last call.
OP_CHECK struct op_error *ocount_counters_read(struct ocount_counters *counters,
					       struct ocount_table *table);
// Whether any task of -p or -r still runs.
bool ocount_counters_have_tasks(const struct ocount_counters *counters);
void ocount_counters_cleanup(struct ocount_counters *counters);
