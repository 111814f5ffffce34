// A JVMTI agent that reports every compiled method through libopagent, as "second_opinion".
#include <jvmti.h>
#include <opagent.h>

static op_agent_t agent;

static void JNICALL on_load(jvmtiEnv *jvmti, jmethodID method, jint size, const void *code,
			    jint map_length, const jvmtiAddrLocationMap *map, const void *info)
{
	op_write_native_code(agent, "second_opinion", (uintptr_t)code, code, size);
}

JNIEXPORT jint JNICALL Agent_OnLoad(JavaVM *vm, char *options, void *reserved)
{
	jvmtiCapabilities needed = { .can_generate_compiled_method_load_events = 1 };
	jvmtiEventCallbacks callbacks = { .CompiledMethodLoad = on_load };
	jvmtiEnv *jvmti;

	agent = op_open_agent();
	return !agent || (*vm)->GetEnv(vm, (void **)&jvmti, JVMTI_VERSION_1_0) ||
	       (*jvmti)->AddCapabilities(jvmti, &needed) ||
	       (*jvmti)->SetEventCallbacks(jvmti, &callbacks, sizeof(callbacks)) ||
	       (*jvmti)->SetEventNotificationMode(jvmti, JVMTI_ENABLE,
						  JVMTI_EVENT_COMPILED_METHOD_LOAD, NULL);
}
