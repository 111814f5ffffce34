#include "agents/jprof/attach.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>

#include "agents/jprof/agent.h"
#include "agents/jprof/frames.h"
#include "agents/jprof/gate.h"
#include "agents/jprof/replay.h"
#include "agents/jprof/sampling.h"
#include "agents/jprof/threads.h"
#include "libop/base/text.h"
#include "libop/hotspot/attach_terms.h"

static struct {
	pthread_mutex_t lock;
	pthread_cond_t ended;
	bool dying;
	struct op_log_writer *log; // NULL while quiet
	int lifeline;
	char directory[PATH_MAX];
} life = { .lock = PTHREAD_MUTEX_INITIALIZER, .ended = PTHREAD_COND_INITIALIZER };

// The watcher may hold the lock and wait for a garbage collector that the dying JVM has stopped.
void jprof_attach_forbid(void)
{
	enum { PATIENCE_SECONDS = 10 };

	if (!jprof_lock_within(&life.lock, PATIENCE_SECONDS))
		return;
	life.dying = true;
	pthread_cond_broadcast(&life.ended);
	pthread_mutex_unlock(&life.lock);
}

// operf does this too, unless it was killed.
static void remove_directory(void)
{
	DIR *entries = opendir(life.directory);

	if (!entries)
		return;
	for (struct dirent *entry; (entry = readdir(entries));)
		unlinkat(dirfd(entries), entry->d_name, 0);
	closedir(entries);
	rmdir(life.directory);
}

static void close_files(void)
{
	jprof_use_log(NULL);
	remove_directory();
	if (life.log)
		op_log_writer_retire(op_take(&life.log));
	close(life.lifeline);
}

// A byte, or the last writer's leaving, is the end.
static bool is_cut(int timeout)
{
	int ready;

	do
		ready = poll(&(struct pollfd){ .fd = life.lifeline, .events = POLLIN }, 1, timeout);
	while (ready < 0 && errno == EINTR);
	return ready;
}

// The thread joins the JVM only for a moment, because JVMTI serves no others.
static void *await_end(void *unused)
{
	JavaVMAttachArgs arguments = { JNI_VERSION_1_6, (char *)"libjprof", NULL };
	JavaVM *vm = jprof.vm;
	void *jni;

	pthread_setname_np(pthread_self(), arguments.name);
	is_cut(-1);
	pthread_mutex_lock(&life.lock);
	if (!life.dying) {
		if ((*vm)->AttachCurrentThreadAsDaemon(vm, &jni, &arguments) == JNI_OK) {
			jprof_sampling_stop(jni, false);
			jprof_use_log(NULL);
			jprof_unsubscribe();
			(*vm)->DetachCurrentThread(vm);
		}
		close_files();
	}
	pthread_cond_broadcast(&life.ended);
	pthread_mutex_unlock(&life.lock);
	return unused;
}

static void start_sampling(JNIEnv *jni)
{
	op_auto_close int directory = open(life.directory, O_PATH | O_CLOEXEC);
	struct jprof_options options = { 0 };
	char text[256] = "";

	if (readlinkat(directory, OP_ATTACH_EVENTS, text, sizeof(text) - 1) < 0)
		return;
	jprof_options_parse(&options, text);
	jprof_sampling_start(jni, &options);
	free(options.directory);
}

static enum op_attach_result start_logging(JNIEnv *jni)
{
	pthread_t watcher;

	life.log = op_log_writer_open(&(struct op_log_options){
		.directory = life.directory, .renews_methods = true, .writer_name = JPROF_WRITER });
	if (!life.log)
		return OP_ATTACH_NO_RESOURCES;
	jprof_replay_expect();
	jprof_use_log(life.log);
	if (jprof_subscribe())
		return OP_ATTACH_NO_EVENTS;
	jprof_threads_adopt_all(jprof.jvmti, jni);
	jprof_replay(jprof.jvmti);
	if (pthread_create(&watcher, NULL, await_end, NULL))
		return OP_ATTACH_NO_RESOURCES;
	pthread_detach(watcher);
	start_sampling(jni);
	return OP_ATTACH_DONE;
}

static enum op_attach_result meet(JavaVM *vm)
{
	if (jprof.vm)
		return jprof.attached ? OP_ATTACH_DONE : OP_ATTACH_STARTED_WITH_AGENT;
	jint failure = (*vm)->GetEnv(vm, (void **)&jprof.jvmti, JVMTI_VERSION_1_0);
	// HotSpot answers JNI_EDETACHED before its live phase.
	if (failure)
		return failure == JNI_EDETACHED ? OP_ATTACH_NOT_LIVE : OP_ATTACH_NO_EVENTS;
	jprof.vm = vm;
	jprof.attached = true;
	jprof_frames_start((*vm)->GetEnv);
	return OP_ATTACH_DONE;
}

static enum op_attach_result attach(JavaVM *vm, const char *directory)
{
	enum op_attach_result result = meet(vm);
	char path[PATH_MAX];
	jvmtiPhase phase;
	JNIEnv *jni;

	if (result)
		return result;
	while (life.log && !life.dying && is_cut(0))
		pthread_cond_wait(&life.ended, &life.lock);
	if (life.dying || (*jprof.jvmti)->GetPhase(jprof.jvmti, &phase) ||
	    phase != JVMTI_PHASE_LIVE || (*vm)->GetEnv(vm, (void **)&jni, JNI_VERSION_1_6))
		return OP_ATTACH_NOT_LIVE;
	if (life.log)
		return OP_ATTACH_BUSY;
	if (snprintf(path, sizeof(path), "%s/" OP_ATTACH_LIFELINE, directory) >= (int)sizeof(path))
		return OP_ATTACH_NO_RESOURCES;
	life.lifeline = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	if (life.lifeline < 0)
		return OP_ATTACH_NO_RESOURCES;
	snprintf(life.directory, sizeof(life.directory), "%s", directory);
	// poll() would never report a writer that left before we came.
	bool is_held = read(life.lifeline, path, 1) < 0 && errno == EAGAIN;
	result = is_held ? start_logging(jni) : OP_ATTACH_NO_RESOURCES;
	if (result) {
		jprof_unsubscribe();
		close_files();
	}
	return result;
}

JNIEXPORT jint JNICALL Agent_OnAttach(JavaVM *vm, char *options, void *reserved)
{
	const char *slash = options ? strrchr(options, '/') : NULL;

	(void)reserved;
	// The directory is emptied at the end, so no other will do.
	if (!slash || !op_after_prefix(slash + 1, OP_ATTACH_DIR_PREFIX)) {
		jprof_say("to load the agent into a running JVM, use operf -p PID --attach-agent");
		return JNI_EINVAL;
	}
	pthread_mutex_lock(&life.lock);
	enum op_attach_result result = attach(vm, options);
	pthread_mutex_unlock(&life.lock);
	return result;
}
