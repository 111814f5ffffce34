// The native side of Chains.java. As an agent, it makes the JVM one that cannot be read or known.
#include <dlfcn.h>
#include <jni.h>
#include <stdint.h>
#include <string.h>
#include <sys/prctl.h>

#include "chain.h"

LINK jint chain_native(JNIEnv *env, jclass class, jint rounds)
{
	static jmethodID up;

	if (!up)
		up = (*env)->GetStaticMethodID(env, class, "up", "(I)I");
	spin(rounds);
	return (*env)->CallStaticIntMethod(env, class, up, rounds);
}

JNIEXPORT jint JNICALL Java_Chains_down(JNIEnv *env, jclass class, jint rounds)
{
	return chain_native(env, class, rounds) + 1;
}

static void rename_field(const char *name)
{
	char *row = *(char **)dlsym(RTLD_DEFAULT, "gHotSpotVMStructs");
	uint64_t stride = *(uint64_t *)dlsym(RTLD_DEFAULT, "gHotSpotVMStructEntryArrayStride");
	uint64_t column = *(uint64_t *)dlsym(RTLD_DEFAULT, "gHotSpotVMStructEntryFieldNameOffset");

	for (const char **field; *(field = (const char **)(row + column)); row += stride)
		if (!strcmp(*field, name))
			*field = "_renamed";
}

JNIEXPORT jint JNICALL Agent_OnLoad(JavaVM *vm, char *option, void *reserved)
{
	(void)vm;
	(void)reserved;
	if (!strcmp(option, "unreadable"))
		return prctl(PR_SET_DUMPABLE, 0);
	rename_field(option);
	return 0;
}
