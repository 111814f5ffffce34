// What the parts of libjprof share. There is one agent in a process.
#pragma once

#include <jvmti.h>

#include "agents/jprof/options.h"
#include "libop/jit/log_writer.h"

// Fixed before the first event.
struct jprof_agent {
	JavaVM *vm;
	jvmtiEnv *jvmti;
	struct jprof_options options;
};

extern struct jprof_agent jprof;

// The log, which the first call creates, or NULL if nothing can be written.
struct op_log_writer *jprof_log(void);
// A line on stderr.
void jprof_say(const char *format, ...) OP_PRINTF(1, 2);
