#include "agents/jprof/threads.h"

#include <dirent.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "agents/jprof/agent.h"
#include "agents/jprof/frames.h"
#include "libop/base/clock.h"
#include "libop/base/hash.h"
#include "libop/base/map.h"

enum {
	KERNEL_NAME_LIMIT = 15,
	RECORD_OVERHEAD = 48,
	// A program that renames a thread for each request must leave room in the log for code.
	LOGGED_BYTES_LIMIT = 64 << 20,
	READ_ATTEMPTS = 3,
};

typedef void JNICALL name_setter(JNIEnv *jni, jobject thread, jstring name);

static name_setter *set_native_name;
static atomic_size_t logged_bytes;
static atomic_uint counted_segment; // the one that those bytes are in

// A Thread object's tag holds its tid and a hash of the name last logged. JVMTI's thread-local
// storage would not do: HotSpot frees it when its thread exits, even while another reads it.
static void remember(jvmtiEnv *jvmti, jthread thread, uint32_t tid, uint32_t hash)
{
	(*jvmti)->SetTag(jvmti, thread, (jlong)op_pair(tid, hash));
}

static uint64_t recall(jvmtiEnv *jvmti, jthread thread)
{
	jlong tag = 0;

	return (*jvmti)->GetTag(jvmti, thread, &tag) ? 0 : (uint64_t)tag;
}

bool jprof_thread_name(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread,
		       char name[JPROF_THREAD_NAME_LIMIT + 1])
{
	jvmtiThreadInfo info;

	if ((*jvmti)->GetThreadInfo(jvmti, thread, &info))
		return false;
	const char *whole = info.name ? info.name : "";
	size_t length = strnlen(whole, JPROF_THREAD_NAME_LIMIT);
	while (length && (whole[length] & 0xc0) == 0x80)
		length--;
	memcpy(name, whole, length);
	name[length] = '\0';
	(*jvmti)->Deallocate(jvmti, (unsigned char *)info.name);
	(*jni)->DeleteLocalRef(jni, info.thread_group);
	(*jni)->DeleteLocalRef(jni, info.context_class_loader);
	return true;
}

static void log_name(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread)
{
	struct op_log_writer *log = jprof_log();
	char name[JPROF_THREAD_NAME_LIMIT + 1];

	uint32_t segment = log ? op_log_writer_segment(log) : 0;

	if (atomic_exchange(&counted_segment, segment) != segment)
		logged_bytes = 0;
	// Another thread may rename this one meanwhile, so the name is read again after logging.
	for (int i = 0; log && i < READ_ATTEMPTS && logged_bytes < LOGGED_BYTES_LIMIT; i++) {
		uint64_t known = recall(jvmti, thread);
		uint32_t tid = known >> 32;

		// The launcher attaches the main thread once more, under this name, to shut down.
		if (!tid || !jprof_thread_name(jvmti, jni, thread, name) ||
		    !strcmp(name, "DestroyJavaVM"))
			return;
		uint32_t hash = op_hash(name, strlen(name)) | 1;
		if (hash == (uint32_t)known)
			return;
		remember(jvmti, thread, tid, hash);
		logged_bytes += RECORD_OVERHEAD + strlen(name);
		op_log_write(log, &(struct op_log_record){ OP_RECORD_THREAD_NAME, op_now(),
							   .task = tid, .text = name });
	}
}

void JNICALL jprof_on_thread_start(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread)
{
	if (!recall(jvmti, thread))
		remember(jvmti, thread, syscall(SYS_gettid), 0);
	log_name(jvmti, jni, thread);
}

void JNICALL jprof_on_thread_end(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread)
{
	log_name(jvmti, jni, thread);
	// The object may be renamed after its tid has gone to another thread.
	remember(jvmti, thread, 0, 0);
}

// Thread.setName calls this once the name has changed.
static void JNICALL on_rename(JNIEnv *jni, jobject thread, jstring name)
{
	log_name(jprof.jvmti, jni, thread);
	set_native_name(jni, thread, name);
}

// The method is bound before JVMTI can name methods, so it is recognised by its address.
void JNICALL jprof_on_native_bind(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread, jmethodID method,
				  void *address, void **new_address)
{
	(void)jvmti;
	(void)jni;
	(void)thread;
	(void)method;
	if (address == (void *)set_native_name)
		*new_address = (void *)on_rename;
}

static void *jvm_export(jvmtiEnv *jvmti, const char *name)
{
	Dl_info info;
	void *library = dladdr((void *)(*jvmti)->GetPhase, &info) ?
				dlopen(info.dli_fname, RTLD_LAZY | RTLD_NOLOAD) :
				NULL;

	if (!library)
		return NULL;
	void *address = dlsym(library, name);
	dlclose(library);
	return address;
}

void jprof_threads_subscribe(jvmtiEnv *jvmti)
{
	static const jvmtiCapabilities binding = { .can_generate_native_method_bind_events = 1 };
	static const jvmtiCapabilities tagging = { .can_tag_objects = 1 };

	if ((*jvmti)->AddCapabilities(jvmti, &tagging))
		return;
	(*jvmti)->SetEventNotificationMode(jvmti, JVMTI_ENABLE, JVMTI_EVENT_THREAD_START, NULL);
	(*jvmti)->SetEventNotificationMode(jvmti, JVMTI_ENABLE, JVMTI_EVENT_THREAD_END, NULL);
	if (jprof.attached) // the method was bound long ago
		return;
	set_native_name = (name_setter *)jvm_export(jvmti, "JVM_SetNativeThreadName");
	if (set_native_name && !(*jvmti)->AddCapabilities(jvmti, &binding))
		(*jvmti)->SetEventNotificationMode(jvmti, JVMTI_ENABLE,
						   JVMTI_EVENT_NATIVE_METHOD_BIND, NULL);
}

void jprof_threads_unsubscribe(jvmtiEnv *jvmti)
{
	(*jvmti)->SetEventNotificationMode(jvmti, JVMTI_DISABLE, JVMTI_EVENT_THREAD_START, NULL);
	(*jvmti)->SetEventNotificationMode(jvmti, JVMTI_DISABLE, JVMTI_EVENT_THREAD_END, NULL);
}

static bool has_kernel_name(uint32_t tid, const char *name)
{
	char path[64];
	char comm[KERNEL_NAME_LIMIT + 1];

	snprintf(path, sizeof(path), "/proc/self/task/%u/comm", tid);
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return false;
	ssize_t length = read(fd, comm, sizeof(comm)) - 1;
	close(fd);
	return length == (ssize_t)strnlen(name, KERNEL_NAME_LIMIT) && !memcmp(comm, name, length);
}

// The one thread of ours that the kernel knows by the start of this name, or 0.
static uint32_t find_tid(const char *name)
{
	DIR *tasks = opendir("/proc/self/task");
	uint32_t found = 0;
	unsigned matches = 0;

	if (!tasks)
		return 0;
	for (struct dirent *entry; (entry = readdir(tasks));) {
		uint32_t tid = strtoul(entry->d_name, NULL, 10);

		if (tid && has_kernel_name(tid, name)) {
			found = tid;
			matches++;
		}
	}
	closedir(tasks);
	// /proc may number threads as another PID namespace does.
	return matches == 1 && !syscall(SYS_tgkill, getpid(), found, 0) ? found : 0;
}

// A few threads start before there are events. Asking for earlier ones would cost the JVM its
// ahead-of-time cache.
static void adopt(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread)
{
	char name[JPROF_THREAD_NAME_LIMIT + 1];

	if (recall(jvmti, thread) || !jprof_thread_name(jvmti, jni, thread, name))
		return;
	uint32_t tid = find_tid(name);
	if (tid)
		remember(jvmti, thread, tid, 0);
}

// The threads of a pool share the start of their names, so the JVM's own record is asked first.
static void adopt_running(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread)
{
	op_auto_close int memory = open("/proc/self/mem", O_RDONLY | O_CLOEXEC);
	jclass class = (*jni)->FindClass(jni, "java/lang/Thread");
	jfieldID field = class ? (*jni)->GetFieldID(jni, class, "eetop", "J") : NULL;

	(*jni)->ExceptionClear(jni);
	(*jni)->DeleteLocalRef(jni, class);
	jlong address = field ? (*jni)->GetLongField(jni, thread, field) : 0;
	uint32_t tid = address ? jprof_frames_tid(memory, address) : 0;
	// A thread clears the field before its record is freed.
	remember(jvmti, thread, tid && (*jni)->GetLongField(jni, thread, field) ? tid : 0, 0);
	adopt(jvmti, jni, thread);
}

// `prepare` may be NULL.
static void log_all(jvmtiEnv *jvmti, JNIEnv *jni, void (*prepare)(jvmtiEnv *, JNIEnv *, jthread))
{
	enum { SPARE_REFERENCES = 16 };
	jthread *threads;
	jint count;

	// -Xcheck:jni counts the references that GetAllThreads makes.
	if ((*jni)->PushLocalFrame(jni, SPARE_REFERENCES))
		return (*jni)->ExceptionClear(jni);
	if (!(*jvmti)->GetAllThreads(jvmti, &count, &threads)) {
		if ((*jni)->EnsureLocalCapacity(jni, count + SPARE_REFERENCES))
			(*jni)->ExceptionClear(jni);
		for (jint i = 0; i < count; i++) {
			if (prepare)
				prepare(jvmti, jni, threads[i]);
			log_name(jvmti, jni, threads[i]);
		}
		(*jvmti)->Deallocate(jvmti, (unsigned char *)threads);
	}
	(*jni)->PopLocalFrame(jni, NULL);
}

void jprof_threads_catch_up(jvmtiEnv *jvmti, JNIEnv *jni)
{
	static atomic_bool adopted;

	log_all(jvmti, jni, atomic_exchange(&adopted, true) ? NULL : adopt);
}

void jprof_threads_adopt_all(jvmtiEnv *jvmti, JNIEnv *jni)
{
	logged_bytes = 0;
	log_all(jvmti, jni, adopt_running);
}
