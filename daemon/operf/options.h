// operf's command line.
#pragma once

#include "daemon/operf/destination.h"
#include "daemon/operf/java_events.h"
#include "daemon/source/perf_options.h"
#include "libop/control/wall.h"

enum operf_method { OPERF_PERF_EVENT, OPERF_TRACE, OPERF_MONITOR };

struct operf_options {
	enum operf_method method;
	enum op_scope_kind scope;
	pid_t pid; // of OP_SCOPE_PROCESS
	const char *cgroup; // confines OP_SCOPE_SYSTEM; or NULL
	const char *const *command; // of OP_SCOPE_COMMAND; NULL-terminated
	struct op_event_request events;
	struct operf_destination destination;
	const char *separate;
	char *vmlinux; // absolute, or NULL
	op_strings topics; // of --verbose
	uint64_t duration; // 0 for no limit
	uint64_t memory_period; // 0 for no memory trace
	uint64_t wall_interval; // 0 for no wall time
	struct op_wall_choice wall_choice; // with a cgroup
	uint64_t ring_size;
	struct op_sampling sampling;
	bool inject_agent;
	bool attach_agent;
};

// Call operf_options_cleanup() either way.
OP_CHECK struct op_error *operf_options_parse(int argc, const char **argv,
					      struct operf_options *options);
void operf_options_cleanup(struct operf_options *options);
