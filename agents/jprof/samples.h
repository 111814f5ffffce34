// Turns an allocation or a wait of the calling thread into a SAMPLE record.
#pragma once

#include "agents/jprof/methods.h"
#include "libop/jit/log_format.h"

// Each cache of methods numbers them from its own base, so that their ids never meet in a log.
#define JPROF_SAMPLED_METHODS_BASE (2U << 30)
#define JPROF_LIVE_METHODS_BASE (3U << 30)

struct jprof_sample {
	enum op_sampling_kind kind;
	uint64_t weight;
	jclass class;
	jvmtiFrameInfo *frames; // leaf first
	jint depth;
	jvmtiFrameInfo *storage;
	bool is_cut;
};

// `weight` if it reaches the threshold. Otherwise the threshold or 0, by a chance that keeps the
// expected value. `seed` must differ from call to call.
uint64_t jprof_thin(uint64_t weight, uint64_t threshold, uint64_t seed);

// Adds the calling thread's stack. False, with the sample counted as dropped, above the rate limit
// or when memory runs out. Clean up either way.
bool jprof_sample_take_stack(struct jprof_sample *sample);
void jprof_sample_cleanup(struct jprof_sample *sample);
// Appends the sample's record to `out`, and those of methods that the cache lacked to `described`.
// `thread_name` may be NULL.
bool jprof_sample_put(const struct jprof_sample *sample, const char *thread_name,
		      struct jprof_methods *methods, struct op_buffer *described,
		      struct op_buffer *out);
void jprof_sample_log(const struct jprof_sample *sample);

void jprof_samples_count_dropped(uint64_t count);
// Threads that were in a callback when a recording ended must not add to the next one's count.
void jprof_samples_forget_dropped(void);
// Logs the count of those that were dropped since it was last logged.
void jprof_samples_log_dropped(void);
