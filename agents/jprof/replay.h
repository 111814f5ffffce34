// Catches up on code that the JVM made without an event: some blobs never get one, and methods
// get none before the JVM has started.
#pragma once

#include <jvmti.h>

#include "libop/session/code.h"

// Allows another replay. Call it before events are enabled.
void jprof_replay_expect(void);
// Has the JVM send events for all its code, on this thread.
void jprof_replay(jvmtiEnv *jvmti);
// Every piece of code passes through here before it is logged. Adds the flags of replayed code,
// and returns false if it has been logged already.
bool jprof_replay_admit(struct op_code *code);
// Flags a method that was compiled while an attached agent was absent or quiet, when the JVM keeps
// debug data at safepoints only. It needs the compile id. One thread at a time may call it.
void jprof_replay_judge_scopes(struct op_code *code);
