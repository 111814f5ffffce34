// What to ask of the kernel's perf_event rings.
#pragma once

#include <sys/types.h>

#include "daemon/source/source.h"
#include "libop/event/event.h"

enum op_scope_kind {
	OP_SCOPE_COMMAND, // a child that has yet to exec, and its descendants; starts at its exec
	OP_SCOPE_PROCESS, // every thread of a running process, and what they start
	OP_SCOPE_SYSTEM,
};

struct op_perf_options {
	enum op_scope_kind scope;
	pid_t pid;
	const char *cgroup; // confines system scope to this one and those below it; or NULL
	// Opening may narrow them, such as to user space only, and then updates their `info`.
	// It appends the event for wall time.
	struct op_event_list *events;
	uint64_t register_mask; // for events with stacks; 0 for the kernel's call chain alone
	uint32_t sp_index; // the stack pointer's place among those registers
	uint32_t stack_copy_size;
	size_t ring_size; // of each CPU's sample ring; 0 suits it to the rate and the limits
	uint64_t wall_interval; // between looks at sleeping threads; 0 records no wall time
	const struct op_wall_choice *wall_choice; // whose, in system scope; borrowed
	// Tells system scope which CPUs are online. NULL asks the kernel.
	struct op_error *(*online_cpus)(op_u32_vector *cpus);
};
