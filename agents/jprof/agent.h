// What the parts of libjprof share. There is one agent in a process.
#pragma once

#include <jvmti.h>

#include "agents/jprof/options.h"
#include "libop/jit/log_writer.h"

#define JPROF_WRITER "libjprof " PACKAGE_VERSION

// Fixed before the first event.
struct jprof_agent {
	JavaVM *vm;
	jvmtiEnv *jvmti;
	struct jprof_options options;
	bool attached; // the JVM was running before the agent came
};

extern struct jprof_agent jprof;

// The log, which the first call creates, or NULL if nothing can be written.
struct op_log_writer *jprof_log(void);
// Sets the log of an attached agent, or NULL. Callbacks may still hold the one before.
void jprof_use_log(struct op_log_writer *log);
// Turn all events on and off.
jvmtiError jprof_subscribe(void);
void jprof_unsubscribe(void);
// A line on stderr.
void jprof_say(const char *format, ...) OP_PRINTF(1, 2);
