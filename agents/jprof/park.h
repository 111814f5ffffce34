// Wraps Unsafe.park, for which JVMTI has no event.
#pragma once

#include <jvmti.h>
#include <stdbool.h>
#include <stdint.h>

// Called on a thread that has just woken, with the time at which it parked.
typedef void jprof_park_listener(JNIEnv *jni, uint64_t start);

// `jvmti` must have this as its NativeMethodBind callback.
void JNICALL jprof_on_park_bind(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread, jmethodID method,
				void *address, void **new_address);
// False, with the JVM as it was, if the method cannot be wrapped.
bool jprof_park_watch(jvmtiEnv *jvmti, JNIEnv *jni, jprof_park_listener *listener);
// The wrapper stays, and passes calls straight on.
void jprof_park_unwatch(void);
