// Samples the time that threads wait for monitors and for the locks of java.util.concurrent.
#pragma once

#include <jvmti.h>
#include <stdbool.h>
#include <stdint.h>

void JNICALL jprof_on_monitor_wait(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread, jobject monitor);
void JNICALL jprof_on_monitor_entered(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread,
				      jobject monitor);

// False if the JVM cannot report both kinds of lock. It may still report one.
bool jprof_locks_start(jvmtiEnv *jvmti, JNIEnv *jni, uint64_t interval);
void jprof_locks_stop(jvmtiEnv *jvmti);
