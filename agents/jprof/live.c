#include "agents/jprof/live.h"

#include "agents/jprof/agent.h"
#include "agents/jprof/frames.h"
#include "agents/jprof/gate.h"
#include "agents/jprof/threads.h"
#include "libop/base/clock.h"

// Records and methods together fit in one chunk, which no change of segment can split.
enum { OBJECT_LIMIT = 1 << 16, RECORDS_LIMIT = 12 << 20, METHODS_LIMIT = 12 << 20 };

// A jmethodID may die with its class before the object does, so the record is made at once.
struct object {
	jweak reference;
	uint64_t weight;
	struct op_buffer record;
};

static struct jprof_gate gate = { .mutex = PTHREAD_MUTEX_INITIALIZER };
static struct {
	struct object *objects; // NULL while off
	size_t count;
	size_t records_size;
	uint64_t threshold; // the least weight; it rises when the table fills
	uint64_t seed;
	struct op_buffer chunk; // starts with the methods
} live;
static struct jprof_methods methods = { .last_id = JPROF_LIVE_METHODS_BASE };

static void release(JNIEnv *jni, struct object *object)
{
	(*jni)->DeleteWeakGlobalRef(jni, object->reference);
	live.records_size -= object->record.capacity;
	op_buffer_cleanup(&object->record);
}

static void forget_all(JNIEnv *jni)
{
	while (live.count)
		release(jni, &live.objects[--live.count]);
	free(live.objects);
	op_buffer_cleanup(&live.chunk);
	memset(&live, 0, sizeof(live));
	jprof_methods_forget(&methods);
}

bool jprof_live_start(JNIEnv *jni, uint64_t interval)
{
	if (!jprof_gate_enter(&gate))
		return false;
	forget_all(jni); // the last recording may have found the gate stuck
	live.objects = calloc(OBJECT_LIMIT, sizeof(*live.objects));
	live.threshold = interval;
	live.seed = op_now();
	op_log_chunk_begin(&live.chunk);
	bool started = live.objects;
	jprof_gate_leave(&gate);
	return started;
}

// Drops the dead, and thins the rest to the threshold.
static void sweep(JNIEnv *jni)
{
	size_t kept = 0;

	for (struct object *object = live.objects; object < live.objects + live.count; object++) {
		object->weight = jprof_thin(object->weight, live.threshold, live.seed++);
		if (object->weight && !(*jni)->IsSameObject(jni, object->reference, NULL))
			live.objects[kept++] = *object;
		else
			release(jni, object);
	}
	live.count = kept;
}

static void make_room(JNIEnv *jni)
{
	if (live.count < OBJECT_LIMIT && live.records_size < RECORDS_LIMIT)
		return;
	for (sweep(jni);
	     live.count > OBJECT_LIMIT / 4 * 3UL || live.records_size > RECORDS_LIMIT / 4 * 3UL;
	     sweep(jni))
		live.threshold *= 2;
}

static bool keep(JNIEnv *jni, jthread thread, jobject sampled, const struct jprof_sample *sample)
{
	char name[JPROF_THREAD_NAME_LIMIT + 1] = "";

	make_room(jni);
	struct object object = { .weight =
					 jprof_thin(sample->weight, live.threshold, live.seed++) };
	if (!object.weight)
		return true;
	// The collector may have forgotten the thread by the time that it reads this.
	jprof_thread_name(jprof.jvmti, jni, thread, name);
	if (live.chunk.size < METHODS_LIMIT &&
	    jprof_sample_put(sample, name, &methods, &live.chunk, &object.record))
		object.reference = (*jni)->NewWeakGlobalRef(jni, sampled);
	if (!object.reference) {
		(*jni)->ExceptionClear(jni);
		op_buffer_cleanup(&object.record);
		return false;
	}
	live.records_size += object.record.capacity;
	live.objects[live.count++] = object;
	return true;
}

void jprof_live_add(JNIEnv *jni, jthread thread, jobject object, const struct jprof_sample *sample)
{
	if (!jprof_gate_enter(&gate))
		return jprof_samples_count_dropped(1);
	if (live.objects && !keep(jni, thread, object, sample))
		jprof_samples_count_dropped(1);
	jprof_gate_leave(&gate);
}

// NOLINTBEGIN(readability-non-const-parameter): JVMTI fixes the signature.
static jint JNICALL untag(jvmtiHeapReferenceKind kind, const jvmtiHeapReferenceInfo *info,
			  jlong class_tag, jlong referrer_class_tag, jlong size, jlong *tag,
			  jlong *referrer_tag, jint length, void *context)
// NOLINTEND(readability-non-const-parameter)
{
	(void)kind, (void)info, (void)class_tag, (void)referrer_class_tag, (void)size;
	(void)referrer_tag, (void)length, (void)context;
	*tag = 0;
	return JVMTI_VISIT_OBJECTS;
}

// Tags every object, and leaves the tag on those that no path from a root leads to.
static void weigh_by_walking(jvmtiEnv *jvmti)
{
	(*jvmti)->AddCapabilities(jvmti, &(jvmtiCapabilities){ .can_tag_objects = 1 });
	for (size_t i = 0; i < live.count; i++)
		(*jvmti)->SetTag(jvmti, live.objects[i].reference, 1);
	(*jvmti)->FollowReferences(jvmti, JVMTI_HEAP_FILTER_UNTAGGED, NULL, NULL,
				   &(jvmtiHeapCallbacks){ .heap_reference_callback = untag }, NULL);
	for (size_t i = 0; i < live.count; i++) {
		jlong tag = 0;

		if ((*jvmti)->GetTag(jvmti, live.objects[i].reference, &tag) || tag)
			live.objects[i].weight = 0;
	}
}

// A dying JVM has stopped the threads of a concurrent collector, and would wait for them for ever.
static bool can_collect(bool dying)
{
	return !jprof_frames_flag_is_on("UseEpsilonGC") &&
	       !(dying &&
		 (jprof_frames_flag_is_on("UseZGC") || jprof_frames_flag_is_on("UseShenandoahGC")));
}

static void put_survivor(const struct object *object, uint64_t now)
{
	struct op_cursor bytes = op_cursor_over(object->record.data, object->record.size);
	struct op_log_record sample;
	struct op_record record;

	if (!op_record_next(&bytes, &record) || !op_log_record_get(record, &sample))
		return;
	sample.age = now - sample.time;
	sample.time = now;
	sample.amount = object->weight;
	op_log_record_put(&live.chunk, &sample);
}

void jprof_live_finish(jvmtiEnv *jvmti, JNIEnv *jni, bool dying)
{
	struct op_log_writer *log = jprof_log();

	// The table cannot even be counted then, but the loss must show.
	if (!jprof_gate_enter(&gate))
		return jprof_samples_count_dropped(1);
	if (log && live.count) {
		if (!can_collect(dying) || (*jvmti)->ForceGarbageCollection(jvmti))
			weigh_by_walking(jvmti);
		sweep(jni);
		uint64_t now = op_now();
		for (size_t i = 0; i < live.count; i++)
			put_survivor(&live.objects[i], now);
		if (!op_log_write_chunk(log, &live.chunk))
			jprof_samples_count_dropped(live.count);
	}
	forget_all(jni);
	jprof_gate_leave(&gate);
}
