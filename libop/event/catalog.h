// The events that have the same name on every CPU, and help with a name that is unknown.
#pragma once

#include "libop/event/event.h"

struct op_generic_event {
	const char *name; // as perf spells it
	uint32_t type;
	uint64_t config;
	const char *description;
	const char *aliases[4]; // perf's short names, and OProfile's
	uint64_t unit_mask; // the one that OProfile implies
};

// By name or alias. NULL if there is none.
const struct op_generic_event *op_generic_event_find(const char *name);
// What the kernel says to sampling it in user space: 0 or an errno value.
int op_generic_event_probe(const struct op_generic_event *event);

// An error that lists the known names nearest to this one.
OP_CHECK struct op_error *op_unknown_event_error(const char *name);
