// Logs the names of platform threads, of which the kernel keeps 15 bytes at most.
#pragma once

#include <jvmti.h>
#include <stdbool.h>

enum { JPROF_THREAD_NAME_LIMIT = 1024 };

bool jprof_thread_name(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread,
		       char name[JPROF_THREAD_NAME_LIMIT + 1]);

void JNICALL jprof_on_thread_start(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread);
void JNICALL jprof_on_thread_end(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread);
void JNICALL jprof_on_native_bind(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread, jmethodID method,
				  void *address, void **new_address);

// Enables the events above, as far as the JVM has them.
void jprof_threads_subscribe(jvmtiEnv *jvmti);
void jprof_threads_unsubscribe(jvmtiEnv *jvmti);
// Logs the name of every live thread, to a new log. For an attach.
void jprof_threads_adopt_all(jvmtiEnv *jvmti, JNIEnv *jni);
// Logs the name of each live thread that the log lacks. For VMInit and VMDeath.
void jprof_threads_catch_up(jvmtiEnv *jvmti, JNIEnv *jni);
