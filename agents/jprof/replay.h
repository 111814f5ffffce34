// Catches up on code that the JVM made without an event: some blobs never get one, and methods
// get none before the JVM has started.
#pragma once

#include <jvmti.h>

#include "libop/session/code.h"

// Has the JVM send events for all its code, on this thread. Call it once.
void jprof_replay(jvmtiEnv *jvmti);
// Every piece of code passes through here before it is logged. Adds the flags of replayed code,
// and returns false if it has been logged already.
bool jprof_replay_admit(struct op_code *code);
