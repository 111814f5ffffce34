// Starts and stops the sampling of allocations and locks. Calls must not overlap.
#pragma once

#include <jvmti.h>

#include "agents/jprof/options.h"

// For a live JVM with an open log.
void jprof_sampling_start(JNIEnv *jni, const struct jprof_options *options);
// Logs what was held back for the end. Does nothing if nothing is sampled.
void jprof_sampling_stop(JNIEnv *jni, bool dying);
