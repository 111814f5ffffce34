// Holds sampled objects weakly, and logs those that are still reachable at the end.
#pragma once

#include "agents/jprof/samples.h"

bool jprof_live_start(JNIEnv *jni, uint64_t interval);
void jprof_live_add(JNIEnv *jni, jthread thread, jobject object, const struct jprof_sample *sample);
// Logs the survivors and forgets everything. `jvmti` must have tagged no object.
void jprof_live_finish(jvmtiEnv *jvmti, JNIEnv *jni, bool dying);
