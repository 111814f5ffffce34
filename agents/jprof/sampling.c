#include "agents/jprof/sampling.h"

#include <stdatomic.h>

#include "agents/jprof/agent.h"
#include "agents/jprof/live.h"
#include "agents/jprof/locks.h"
#include "agents/jprof/park.h"
#include "libop/base/clock.h"

static const jvmtiCapabilities allocations = { .can_generate_sampled_object_alloc_events = 1 };

// An environment of its own, with its own tags and thread-local storage.
static jvmtiEnv *sampler;
static atomic_uint_fast64_t alloc_interval; // 0 while off
static atomic_bool keeps_live;
static bool samples_locks;

// 1 - exp(-x), without libm: a short series for a small part of x, then doubled back.
static double chance_of_sample(double x)
{
	enum { HALVINGS = 20, CERTAIN = 40 };
	double part = OP_MIN(x, (double)CERTAIN) / (1 << HALVINGS);
	double chance = part - part * part / 2;

	for (int i = 0; i < HALVINGS; i++)
		chance *= 2 - chance;
	return chance;
}

static void JNICALL on_allocation(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread, jobject object,
				  jclass class, jlong size)
{
	op_auto(jprof_sample) struct jprof_sample sample = { .kind = keeps_live ? OP_SAMPLING_LIVE :
										  OP_SAMPLING_ALLOC,
							     .class = class };
	uint64_t interval = alloc_interval;

	(void)jvmti;
	if (!interval || size <= 0 || !jprof_sample_take_stack(&sample))
		return;
	sample.weight =
		(uint64_t)((double)size / chance_of_sample((double)size / (double)interval));
	if (sample.kind == OP_SAMPLING_LIVE)
		jprof_live_add(jni, thread, object, &sample);
	else
		jprof_sample_log(&sample);
}

static bool open_environment(void)
{
	static const jvmtiEventCallbacks callbacks = {
		.SampledObjectAlloc = on_allocation,
		.MonitorContendedEnter = jprof_on_monitor_wait,
		.MonitorContendedEntered = jprof_on_monitor_entered,
		.NativeMethodBind = jprof_on_park_bind,
	};

	return (sampler || !(*jprof.vm)->GetEnv(jprof.vm, (void **)&sampler, JVMTI_VERSION_1_0)) &&
	       !(*sampler)->SetEventCallbacks(sampler, &callbacks, sizeof(callbacks));
}

// An older JVM ignores the capability, and its table of functions lacks the one for the interval.
static bool start_allocations(JNIEnv *jni, uint64_t interval, bool live)
{
	enum { FIRST_VERSION = 11 };
	jint version = 0;

	(*sampler)->GetVersionNumber(sampler, &version);
	if ((version & JVMTI_VERSION_MASK_MAJOR) >> JVMTI_VERSION_SHIFT_MAJOR < FIRST_VERSION ||
	    (*sampler)->AddCapabilities(sampler, &allocations))
		return false;
	keeps_live = live;
	alloc_interval = interval;
	return (!live || jprof_live_start(jni, interval)) &&
	       !(*sampler)->SetHeapSamplingInterval(sampler, (jint)interval) &&
	       !(*sampler)->SetEventNotificationMode(sampler, JVMTI_ENABLE,
						     JVMTI_EVENT_SAMPLED_OBJECT_ALLOC, NULL);
}

static void announce(enum op_sampling_kind kind, uint64_t interval, enum op_log_sampling state)
{
	struct op_log_writer *log = jprof_log();

	if (log)
		op_log_write(log,
			     &(struct op_log_record){ OP_RECORD_SAMPLING, op_now(), .kind = kind,
						      .amount = interval, .reason = state });
}

void jprof_sampling_start(JNIEnv *jni, const struct jprof_options *options)
{
	enum { LOCAL_REFERENCES = 32 };
	enum op_sampling_kind kind = options->live ? OP_SAMPLING_LIVE : OP_SAMPLING_ALLOC;
	uint64_t bytes = options->alloc_interval ?: options->live ? OP_ALLOC_INTERVAL_DEFAULT : 0;
	uint64_t time = options->lock_interval;

	if (!bytes && !time)
		return;
	if ((*jni)->PushLocalFrame(jni, LOCAL_REFERENCES))
		return (*jni)->ExceptionClear(jni);
	jprof_samples_forget_dropped();
	bool is_open = open_environment();
	if (time) {
		announce(OP_SAMPLING_LOCK, time, OP_LOG_SAMPLING_ON);
		samples_locks = is_open;
		if (!is_open || !jprof_locks_start(sampler, jni, time))
			announce(OP_SAMPLING_LOCK, time, OP_LOG_SAMPLING_REFUSED);
	}
	if (bytes) {
		announce(kind, bytes, OP_LOG_SAMPLING_ON);
		if (!is_open || !start_allocations(jni, bytes, options->live))
			announce(kind, bytes, OP_LOG_SAMPLING_REFUSED);
	}
	(*jni)->PopLocalFrame(jni, NULL);
}

void jprof_sampling_stop(JNIEnv *jni, bool dying)
{
	if (samples_locks)
		jprof_locks_stop(sampler);
	samples_locks = false;
	if (atomic_exchange(&alloc_interval, 0)) {
		(*sampler)->SetEventNotificationMode(sampler, JVMTI_DISABLE,
						     JVMTI_EVENT_SAMPLED_OBJECT_ALLOC, NULL);
		// Only one agent at a time can have it.
		(*sampler)->RelinquishCapabilities(sampler, &allocations);
		jprof_live_finish(sampler, jni, dying);
	}
	jprof_samples_log_dropped();
}
