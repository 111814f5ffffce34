#include "agents/jprof/park.h"

#include <stdatomic.h>

#include "libop/base/clock.h"

#define CALLER "libjprof/Binder"

typedef void JNICALL parker(JNIEnv *jni, jobject unsafe, jboolean absolute, jlong time);

static parker *_Atomic real_park;
static jprof_park_listener *_Atomic park_listener;
static _Atomic jmethodID park_method;

// HotSpot prints a warning when a native method of the platform is bound again, unless two frames
// of the boot loader's are on the stack. This class provides them:
//   class Binder { static void call() { bind(); } static native void bind(); }
static const char caller_class[] =
	"\xca\xfe\xba\xbe\0\0\0\x34" // Java 8
	"\0\x0b" // ten constants
	"\1\0\x0f" CALLER "\7\0\1" // 1, 2
	"\1\0\x10java/lang/Object\7\0\3" // 3, 4
	"\1\0\4call\1\0\4bind\1\0\3()V\1\0\4Code" // 5 to 8
	"\x0c\0\6\0\7\x0a\0\2\0\x09" // 9, 10: the reference to bind()
	"\0\x30\0\2\0\4\0\0\0\0\0\2" // final; its name and parent; two methods
	"\0\x08\0\5\0\7\0\1" // call()
	"\0\x08\0\0\0\x10\0\0\0\0\0\0\0\4\xb8\0\x0a\xb1\0\0\0\0" // invokestatic, return
	"\1\x08\0\6\0\7\0\0" // bind()
	"\0\0";

// For an instant the real function is unknown. Returning is right then, since park may always
// return for no reason.
static void JNICALL on_park(JNIEnv *jni, jobject unsafe, jboolean absolute, jlong time)
{
	jprof_park_listener *listener = park_listener;
	parker *park = real_park;

	if (!park)
		return;
	if (!listener)
		return park(jni, unsafe, absolute, time);
	uint64_t start = op_now();
	park(jni, unsafe, absolute, time);
	listener(jni, start);
}

void JNICALL jprof_on_park_bind(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread, jmethodID method,
				void *address, void **new_address)
{
	(void)jvmti;
	(void)jni;
	(void)thread;
	if (method != park_method || address == (void *)on_park)
		return;
	real_park = (parker *)address;
	*new_address = (void *)on_park;
}

static jclass find_unsafe(JNIEnv *jni)
{
	jclass class = (*jni)->FindClass(jni, "jdk/internal/misc/Unsafe");

	(*jni)->ExceptionClear(jni);
	return class ?: (*jni)->FindClass(jni, "sun/misc/Unsafe");
}

// The JVM tells a method's address only when that changes. So the wrapper is bound first, and the
// class then binds its own functions again. If no event comes, that leaves all as it was.
static void JNICALL bind_wrapper(JNIEnv *jni, jclass caller)
{
	JNINativeMethod wrapper = { (char *)"park", (char *)"(ZJ)V", (void *)on_park };
	jclass unsafe = find_unsafe(jni);
	jmethodID rebind =
		unsafe ? (*jni)->GetStaticMethodID(jni, unsafe, "registerNatives", "()V") : NULL;

	(void)caller;
	if (!rebind)
		return;
	park_method = (*jni)->GetMethodID(jni, unsafe, wrapper.name, wrapper.signature);
	if (park_method && !(*jni)->RegisterNatives(jni, unsafe, &wrapper, 1))
		(*jni)->CallStaticVoidMethod(jni, unsafe, rebind);
}

static void call_from_boot_class(JNIEnv *jni)
{
	JNINativeMethod native = { (char *)"bind", (char *)"()V", (void *)bind_wrapper };
	jclass caller = (*jni)->DefineClass(jni, CALLER, NULL, (const jbyte *)caller_class,
					    sizeof(caller_class) - 1);
	jmethodID call = caller ? (*jni)->GetStaticMethodID(jni, caller, "call", "()V") : NULL;

	if (call && !(*jni)->RegisterNatives(jni, caller, &native, 1))
		(*jni)->CallStaticVoidMethod(jni, caller, call);
	(*jni)->ExceptionClear(jni);
}

bool jprof_park_watch(jvmtiEnv *jvmti, JNIEnv *jni, jprof_park_listener *listener)
{
	static const jvmtiCapabilities binding = { .can_generate_native_method_bind_events = 1 };
	const jvmtiEvent event = JVMTI_EVENT_NATIVE_METHOD_BIND;

	if (!real_park && !(*jvmti)->AddCapabilities(jvmti, &binding) &&
	    !(*jvmti)->SetEventNotificationMode(jvmti, JVMTI_ENABLE, event, NULL)) {
		call_from_boot_class(jni);
		(*jvmti)->SetEventNotificationMode(jvmti, JVMTI_DISABLE, event, NULL);
	}
	park_listener = listener;
	return real_park;
}

void jprof_park_unwatch(void)
{
	park_listener = NULL;
}
