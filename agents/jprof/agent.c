// The JVMTI agent's entry point and life cycle.
#include "agents/jprof/agent.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>

#include "agents/jprof/attach.h"
#include "agents/jprof/code_events.h"
#include "agents/jprof/frames.h"
#include "agents/jprof/replay.h"
#include "agents/jprof/sampling.h"
#include "agents/jprof/threads.h"
#include "libop/base/io.h"

#define SONAME "libjprof.so"

typedef jint JNICALL entry_point(JavaVM *vm, char *options, void *reserved);

struct jprof_agent jprof;
static struct op_log_writer *_Atomic log_writer;

void jprof_say(const char *format, ...)
{
	char line[1024] = "libjprof: ";
	size_t length = strlen(line);
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(line + length, sizeof(line) - length, format, arguments);
	va_end(arguments);
	length = strlen(line);
	line[length++] = '\n';
	op_write_all(STDERR_FILENO, line, length);
}

static void complain(const char *message)
{
	jprof_say("%s", message);
}

static void open_log(void)
{
	log_writer = op_log_writer_open(&(struct op_log_options){
		.directory = jprof.options.directory,
		.writer_name = JPROF_WRITER,
		.renews_methods = jprof.jvmti != NULL,
		.complain = complain,
	});
}

// The JVM loads all its agents before it generates code, so by now the options are final.
struct op_log_writer *jprof_log(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	if (!jprof.attached)
		pthread_once(&once, open_log);
	struct op_log_writer *log = log_writer;
	return log && op_log_writer_is_active(log) ? log : NULL;
}

void jprof_use_log(struct op_log_writer *log)
{
	log_writer = log;
}

static void JNICALL on_vm_init(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread)
{
	jprof_on_thread_start(jvmti, jni, thread);
	jprof_threads_catch_up(jvmti, jni);
	if (jprof_log()) {
		jprof_replay(jvmti);
		jprof_options_parse(&jprof.options, secure_getenv(OP_SAMPLING_VARIABLE));
		jprof_sampling_start(jni, &jprof.options);
	} else {
		// Describing each compiled method costs the JVM time, for nothing.
		(*jvmti)->SetEventNotificationMode(jvmti, JVMTI_DISABLE,
						   JVMTI_EVENT_COMPILED_METHOD_LOAD, NULL);
	}
}

// The writer is never freed: other threads may be in a callback until the process ends.
static void JNICALL on_vm_death(jvmtiEnv *jvmti, JNIEnv *jni)
{
	jprof_attach_forbid();
	jprof_sampling_stop(jni, true);
	struct op_log_writer *log = jprof_log();

	if (!log)
		return;
	jprof_threads_catch_up(jvmti, jni);
	op_log_writer_finish(log);
}

static const jvmtiEvent events[] = {
	JVMTI_EVENT_VM_INIT,
	JVMTI_EVENT_VM_DEATH,
	JVMTI_EVENT_DYNAMIC_CODE_GENERATED,
	JVMTI_EVENT_COMPILED_METHOD_LOAD,
	JVMTI_EVENT_COMPILED_METHOD_UNLOAD,
};

void jprof_unsubscribe(void)
{
	jvmtiEnv *jvmti = jprof.jvmti;

	for (size_t i = 0; i < OP_LENGTH(events); i++)
		(*jvmti)->SetEventNotificationMode(jvmti, JVMTI_DISABLE, events[i], NULL);
	jprof_threads_unsubscribe(jvmti);
}

jvmtiError jprof_subscribe(void)
{
	static const jvmtiCapabilities needed = { .can_generate_compiled_method_load_events = 1 };
	static const jvmtiCapabilities wanted = { .can_get_source_file_name = 1,
						  .can_get_line_numbers = 1 };
	static const jvmtiEventCallbacks callbacks = {
		.VMInit = on_vm_init,
		.VMDeath = on_vm_death,
		.ThreadStart = jprof_on_thread_start,
		.ThreadEnd = jprof_on_thread_end,
		.NativeMethodBind = jprof_on_native_bind,
		.DynamicCodeGenerated = jprof_on_stub,
		.CompiledMethodLoad = jprof_on_method_load,
		.CompiledMethodUnload = jprof_on_method_unload,
	};
	jvmtiEnv *jvmti = jprof.jvmti;

	// Without these, methods still have names.
	(*jvmti)->AddCapabilities(jvmti, &wanted);
	jvmtiError error = (*jvmti)->AddCapabilities(jvmti, &needed);
	if (!error)
		error = (*jvmti)->SetEventCallbacks(jvmti, &callbacks, sizeof(callbacks));
	for (size_t i = 0; !error && i < OP_LENGTH(events); i++)
		error = (*jvmti)->SetEventNotificationMode(jvmti, JVMTI_ENABLE, events[i], NULL);
	if (!error)
		jprof_threads_subscribe(jvmti);
	return error;
}

static void start(JavaVM *vm)
{
	jprof.vm = vm;
	if ((*vm)->GetEnv(vm, (void **)&jprof.jvmti, JVMTI_VERSION_1_0) != JNI_OK) {
		jprof_say("this JVM has no JVMTI; its code will have no names");
		return;
	}
	jprof_frames_start((*vm)->GetEnv);
	jvmtiError error = jprof_subscribe();
	if (error)
		jprof_say("this JVM does not report compiled methods (JVMTI error %d); they will "
			  "have no names",
			  error);
}

// The entry point of another copy of this library that was loaded first, or NULL. The dynamic
// linker finds it by its soname, whatever its file is called.
static entry_point *earlier_copy(void)
{
	void *library = dlopen(SONAME, RTLD_LAZY | RTLD_NOLOAD);
	Dl_info theirs;
	Dl_info ours;

	if (!library)
		return NULL;
	void *entry = dlsym(library, "Agent_OnLoad");
	dlclose(library);
	if (!entry || !dladdr(entry, &theirs) || !dladdr(&jprof, &ours) ||
	    theirs.dli_fbase == ours.dli_fbase)
		return NULL;
	return (entry_point *)entry;
}

// Any result but JNI_OK would stop the JVM from starting.
JNIEXPORT jint JNICALL Agent_OnLoad(JavaVM *vm, char *options, void *reserved)
{
	entry_point *earlier = earlier_copy();

	if (earlier)
		return earlier(vm, options, reserved);
	jprof_frames_touch_stack();
	jprof_options_parse(&jprof.options, options);
	if (!jprof.vm)
		start(vm);
	return JNI_OK;
}
