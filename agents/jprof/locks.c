#include "agents/jprof/locks.h"

#include <stdatomic.h>

#include "agents/jprof/agent.h"
#include "agents/jprof/park.h"
#include "agents/jprof/samples.h"
#include "libop/base/clock.h"
#include "libop/base/text.h"

#define LOCKS "java/util/concurrent/locks/"

static atomic_uint_fast64_t sampling_interval; // 0 while off
static atomic_uint_fast64_t sampling_since;

// Found once, before the first park is seen.
static struct {
	jfieldID blocker;
	jclass locks[3];
	jclass latch; // built like a lock, but its threads wait for an event
} java;

// The weight of a wait that has just ended, or 0 if it is not sampled.
static uint64_t weigh(uint64_t start)
{
	uint64_t interval = sampling_interval;
	uint64_t now = op_now();

	return interval && start >= sampling_since ? jprof_thin(now - start, interval, now) : 0;
}

// JVMTI's storage follows a virtual thread, which may wake on another carrier.
void JNICALL jprof_on_monitor_wait(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread, jobject monitor)
{
	(void)jni;
	(void)monitor;
	(*jvmti)->SetThreadLocalStorage(jvmti, thread, (void *)(uintptr_t)op_now());
}

void JNICALL jprof_on_monitor_entered(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread, jobject monitor)
{
	op_auto(jprof_sample) struct jprof_sample sample = { .kind = OP_SAMPLING_LOCK };
	void *start = NULL;

	(*jvmti)->GetThreadLocalStorage(jvmti, thread, &start);
	sample.weight = weigh((uintptr_t)start);
	(*jvmti)->SetThreadLocalStorage(jvmti, thread, NULL);
	if (!sample.weight || !jprof_sample_take_stack(&sample))
		return;
	// The interpreter is already past monitorenter. Compiled code is at it, and the bytecode
	// before is on the same line.
	if (sample.depth)
		sample.frames[0].location--;
	sample.class = (*jni)->GetObjectClass(jni, monitor);
	jprof_sample_log(&sample);
}

static bool is_lock(JNIEnv *jni, jobject blocker)
{
	for (size_t i = 0; blocker && i < OP_LENGTH(java.locks); i++)
		if ((*jni)->IsInstanceOf(jni, blocker, java.locks[i]))
			return !(*jni)->IsInstanceOf(jni, blocker, java.latch);
	return false;
}

static bool is_lock_machinery(jmethodID method)
{
	static const char *const prefixes[] = {
		("L" LOCKS),	       "Ljava/util/concurrent/Semaphore", "Lsun/misc/Unsafe;",
		"Ljdk/internal/misc/", "Ljava/lang/VirtualThread;",	  "Ljava/lang/System$",
	};
	op_auto(op_buffer) struct op_buffer name = { 0 };

	jprof_method_name(method, &name);
	for (size_t i = 0; i < OP_LENGTH(prefixes); i++)
		if (op_after_prefix(op_buffer_as_text(&name), prefixes[i]))
			return true;
	return false;
}

// The thread is still inside Unsafe.park, so its blocker is set.
static void on_unparked(JNIEnv *jni, uint64_t start)
{
	op_auto(jprof_sample) struct jprof_sample sample = { OP_SAMPLING_LOCK,
							     .weight = weigh(start) };
	jthread thread = NULL;

	if (!sample.weight || (*jni)->ExceptionCheck(jni) ||
	    (*jprof.jvmti)->GetCurrentThread(jprof.jvmti, &thread) || !thread)
		return;
	jobject blocker = (*jni)->GetObjectField(jni, thread, java.blocker);
	if (!is_lock(jni, blocker) || !jprof_sample_take_stack(&sample))
		return;
	for (; sample.depth > 1 && is_lock_machinery(sample.frames->method); sample.depth--)
		sample.frames++;
	sample.class = (*jni)->GetObjectClass(jni, blocker);
	jprof_sample_log(&sample);
}

static jclass hold_class(JNIEnv *jni, const char *name)
{
	jclass class = (*jni)->ExceptionCheck(jni) ? NULL : (*jni)->FindClass(jni, name);

	return class ? (*jni)->NewGlobalRef(jni, class) : NULL;
}

static bool find_classes(JNIEnv *jni)
{
	if (java.blocker)
		return true;
	java.locks[0] = hold_class(jni, LOCKS "AbstractQueuedSynchronizer");
	java.locks[1] = hold_class(jni, LOCKS "AbstractQueuedLongSynchronizer");
	java.locks[2] = hold_class(jni, LOCKS "StampedLock");
	java.latch = hold_class(jni, "java/util/concurrent/CountDownLatch$Sync");
	jclass thread = hold_class(jni, "java/lang/Thread");
	if (thread && java.locks[0] && java.locks[1] && java.locks[2] && java.latch)
		java.blocker = (*jni)->GetFieldID(jni, thread, "parkBlocker", "Ljava/lang/Object;");
	(*jni)->ExceptionClear(jni);
	return java.blocker;
}

static bool watch_monitors(jvmtiEnv *jvmti, jvmtiEventMode mode)
{
	return !(*jvmti)->SetEventNotificationMode(jvmti, mode,
						   JVMTI_EVENT_MONITOR_CONTENDED_ENTERED, NULL) &&
	       !(*jvmti)->SetEventNotificationMode(jvmti, mode, JVMTI_EVENT_MONITOR_CONTENDED_ENTER,
						   NULL);
}

bool jprof_locks_start(jvmtiEnv *jvmti, JNIEnv *jni, uint64_t interval)
{
	sampling_since = op_now();
	sampling_interval = interval;
	(*jvmti)->AddCapabilities(jvmti, &(jvmtiCapabilities){ .can_generate_monitor_events = 1 });
	bool has_monitors = watch_monitors(jvmti, JVMTI_ENABLE);
	return find_classes(jni) && jprof_park_watch(jvmti, jni, on_unparked) && has_monitors;
}

void jprof_locks_stop(jvmtiEnv *jvmti)
{
	sampling_interval = 0;
	jprof_park_unwatch();
	watch_monitors(jvmti, JVMTI_DISABLE);
}
