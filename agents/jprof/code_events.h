// The JVMTI callbacks that log generated code.
#pragma once

#include <jvmti.h>

void JNICALL jprof_on_stub(jvmtiEnv *jvmti, const char *name, const void *address, jint size);
void JNICALL jprof_on_method_load(jvmtiEnv *jvmti, jmethodID method, jint size, const void *address,
				  jint map_length, const jvmtiAddrLocationMap *map,
				  const void *compile_info);
void JNICALL jprof_on_method_unload(jvmtiEnv *jvmti, jmethodID method, const void *address);
