#include "agents/jprof/samples.h"

#include <stdatomic.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "agents/jprof/agent.h"
#include "agents/jprof/gate.h"
#include "libop/base/clock.h"
#include "libop/base/hash.h"
#include "libop/session/samples.h"

// The gate is held until the chunk is written, so that a method's record precedes its uses.
static struct {
	struct jprof_gate gate;
	const struct op_log_writer *log; // the one that `methods` is about
	uint32_t segment; // of that log
	struct jprof_methods methods;
	struct op_buffer chunk;
} logged = { .gate.mutex = PTHREAD_MUTEX_INITIALIZER,
	     .methods.last_id = JPROF_SAMPLED_METHODS_BASE };

static atomic_uint_fast64_t dropped;

uint64_t jprof_thin(uint64_t weight, uint64_t threshold, uint64_t seed)
{
	if (weight >= threshold)
		return weight;
	return op_hash(&seed, sizeof(seed)) % threshold < weight ? threshold : 0;
}

void jprof_samples_count_dropped(uint64_t count)
{
	dropped += count;
}

void jprof_samples_forget_dropped(void)
{
	dropped = 0;
}

void jprof_samples_log_dropped(void)
{
	uint64_t count = atomic_exchange(&dropped, 0);
	struct op_log_writer *log = count ? jprof_log() : NULL;

	if (log)
		op_log_write(log, &(struct op_log_record){ OP_RECORD_DROPPED, op_now(),
							   .amount = count });
}

static bool is_within_rate(enum op_sampling_kind kind)
{
	static atomic_uint_fast64_t seconds[OP_SAMPLING_KINDS], counts[OP_SAMPLING_KINDS];
	uint64_t second = op_now() / OP_SECOND;
	uint_fast64_t counted = seconds[kind];

	if (counted < second && atomic_compare_exchange_strong(&seconds[kind], &counted, second)) {
		counts[kind] = 0;
		jprof_samples_log_dropped();
	}
	return counts[kind]++ < OP_SAMPLING_RATE_LIMIT;
}

// The frames go on the heap because the thread may be close to overflowing its stack.
bool jprof_sample_take_stack(struct jprof_sample *sample)
{
	enum { ROOM = OP_SAMPLING_DEPTH_LIMIT + 1 };
	jvmtiEnv *jvmti = jprof.jvmti;

	if (is_within_rate(sample->kind))
		sample->frames = sample->storage = malloc(ROOM * sizeof(*sample->frames));
	if (!sample->frames) {
		dropped++;
		return false;
	}
	if ((*jvmti)->GetStackTrace(jvmti, NULL, 0, ROOM, sample->frames, &sample->depth))
		sample->depth = 0;
	sample->is_cut = sample->depth == ROOM;
	sample->depth -= sample->is_cut;
	return true;
}

void jprof_sample_cleanup(struct jprof_sample *sample)
{
	free(sample->storage);
}

bool jprof_sample_put(const struct jprof_sample *sample, const char *thread_name,
		      struct jprof_methods *methods, struct op_buffer *described,
		      struct op_buffer *out)
{
	op_auto(op_buffer) struct op_buffer frames = { 0 };
	enum op_stack_end end = sample->is_cut ? OP_END_TOO_DEEP : OP_END_ROOT;
	jvmtiEnv *jvmti = jprof.jvmti;
	char *signature = NULL;

	jprof_methods_begin(methods);
	for (jint i = 0; i < sample->depth; i++) {
		uint32_t id = jprof_methods_id(methods, sample->frames[i].method, described);

		if (!id) {
			end = OP_END_UNKNOWN_CODE;
			break;
		}
		op_buffer_varint(&frames, id);
		op_buffer_varint(&frames, OP_MAX(sample->frames[i].location, 0));
	}
	if (frames.failed || (*jvmti)->GetClassSignature(jvmti, sample->class, &signature, NULL))
		return false;
	op_log_record_put(out, &(struct op_log_record){
				       OP_RECORD_SAMPLE, op_now(), .kind = sample->kind,
				       .task = syscall(SYS_gettid), .amount = sample->weight,
				       .reason = end, .text = signature, .thread_name = thread_name,
				       .data = op_buffer_bytes(&frames) });
	(*jvmti)->Deallocate(jvmti, (unsigned char *)signature);
	return !out->failed && !described->failed;
}

void jprof_sample_log(const struct jprof_sample *sample)
{
	struct op_log_writer *log = jprof_log();

	if (!log)
		return;
	if (!jprof_gate_enter(&logged.gate))
		return jprof_samples_count_dropped(1);
	uint32_t segment = op_log_writer_segment(log);
	if (logged.log != log || logged.segment != segment)
		jprof_methods_forget(&logged.methods);
	logged.log = log;
	logged.segment = segment;
	op_log_chunk_begin(&logged.chunk);
	if (!jprof_sample_put(sample, NULL, &logged.methods, &logged.chunk, &logged.chunk) ||
	    !op_log_write_chunk(log, &logged.chunk)) {
		jprof_methods_forget(&logged.methods);
		dropped++;
	}
	jprof_gate_leave(&logged.gate);
}
