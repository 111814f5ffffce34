// What the hooks write. A recorder holds one thread's shadow stack and tables, and passes to a new
// thread when that one ends. Only its thread changes a total, and totals only grow, so a dump reads
// them without stopping it, and a reset only notes their values as a `baseline`.
// Times are ticks. Nothing here takes a lock or calls malloc.
#pragma once

#include "agents/common/modules.h"
#include "agents/optrace/settings.h"

#define EXPORT __attribute__((visibility("default")))
#define HOT static inline __attribute__((always_inline))

// For fields that a dump touches from another thread. They compile to plain moves.
#define GET(field) __atomic_load_n(&(field), __ATOMIC_RELAXED)
#define SET(field, value) __atomic_store_n(&(field), value, __ATOMIC_RELAXED)
#define ADD(field, amount) SET(field, GET(field) + (amount))
#define ACQUIRE(field) __atomic_load_n(&(field), __ATOMIC_ACQUIRE)
#define PUBLISH(field, value) __atomic_store_n(&(field), value, __ATOMIC_RELEASE)

enum { BUCKET_BITS = 13, DEFERRED_LIMIT = 65536 };

// A reset zeroes the two extremes.
struct durations {
	uint64_t count;
	uint64_t sum;
	uint64_t max;
	uint64_t inverted_min;
};

struct function_totals {
	uint64_t entered;
	uint64_t calls_made;
	struct durations total;
	struct durations self;
};

struct function {
	struct function_totals totals;
	// Valid while that frame is on the stack and holds this function.
	struct frame *outermost;
	uintptr_t address;
	const struct op_own_module *module; // NULL until the module is known
	struct function *next;

	struct function_totals baseline;
	struct durations open_total; // of the frames that a dump finds on the stack
	struct durations open_self;
};

struct arc {
	struct function *caller;
	uintptr_t address;
	struct function *callee;
	struct arc *next;
	uint64_t count;
	uint64_t baseline;
};

// What a hook learns of the function that called it.
struct call {
	uintptr_t address;
	uintptr_t return_address;
	uintptr_t sp;
	uintptr_t hook_site; // where the hook returns to
};

// An inlined function has the `sp`, `return_address` and `hook_site` of its host.
struct frame {
	struct call call;
	struct function *function;
	uint64_t start; // on the thread's `profiled` clock
	uint64_t self;
} __attribute__((aligned(64)));

// A hook that ran in a signal handler while another was at work.
struct deferred {
	struct call call;
	uint64_t time;
	bool entering;
};

struct thread_totals {
	uint64_t profiled;
	uint64_t overhead;
	uint64_t calls;
	uint64_t sleep;
	uint64_t overflows;
	uint64_t rejected;
	uint64_t unwinds;
};

enum thread_life { THREAD_ABSENT, THREAD_LIVE, THREAD_ENDED };

struct thread {
	struct thread_totals totals;
	uint64_t deepest; // a reset zeroes it
	struct thread_totals baseline;
	struct recorder *recorder;
	enum thread_life life;
	bool ended_before_reset;
	uint32_t tid;
	char last_name[16]; // once it has ended
} __attribute__((aligned(64)));

// Reasons for a hook to leave its quick path.
enum {
	ATTEND_CLOCK = 1, // the cycle counter is not in use
	ATTEND_WAIT = 2,
	ATTEND_JUMP = 4, // longjmp was called after the last hook
	ATTEND_DEFERRED = 8,
	ATTEND_UNLOAD = 16,
};

struct recorder {
	uintptr_t busy; // the stack address of the hook at work, or 0
	unsigned attention;
	struct frame *top;
	struct frame *last_frame;
	struct thread *thread;
	uint64_t charged_until;
	uint64_t hook_cost;
	uintptr_t stack_low;
	uintptr_t stack_high;

	unsigned suspensions;
	struct frame *waiting; // it is in a blocking call whenever it is on top
	unsigned exit_rounds;
	bool taken;
	struct recorder *next;

	struct frame *frames; // the first stands for no function
	struct function *functions;
	struct arc *arcs;
	struct deferred *deferred;
	uint32_t function_count;
	uint32_t arc_count;
	uint32_t deferred_count;
	size_t size;
	uint64_t missed[LIMIT_COUNT];
	uint64_t missed_baseline[LIMIT_COUNT];

	struct function nobody; // also takes the figures of functions that found no room
	struct thread unlisted; // for threads that found no room
	struct {
		uintptr_t hook_site;
		uintptr_t distance;
	} return_slots[256];
	struct arc *arc_buckets[1 << BUCKET_BITS];
	struct function *function_buckets[1 << BUCKET_BITS];
};

extern struct op_own_modules traced_modules;
// NULL before a thread's first call, and after its end.
extern __thread struct recorder *own_recorder __attribute__((tls_model("initial-exec")));

// NULL if there is no memory.
struct recorder *recorder_new(void);
void recorder_free(struct recorder *recorder);
// Adds what the tables lack. The arc is NULL, and the function `nobody`, if there is no room.
struct function *recorder_add_call(struct recorder *recorder, uintptr_t address, struct arc **arc);
// Keeps the figures of unloaded functions, but frees their addresses for others.
void recorder_retire_unloaded(struct recorder *recorder);

HOT void recorder_attend(struct recorder *recorder, unsigned reason)
{
	__atomic_fetch_or(&recorder->attention, reason, __ATOMIC_SEQ_CST);
}

// Clears a reason, and says whether it was set.
HOT bool recorder_attended(struct recorder *recorder, unsigned reason)
{
	return GET(recorder->attention) & reason &&
	       __atomic_fetch_and(&recorder->attention, ~reason, __ATOMIC_SEQ_CST);
}

HOT size_t bucket_of(uintptr_t key)
{
	return key * UINT64_C(0x9e3779b97f4a7c15) >> (64 - BUCKET_BITS);
}

HOT struct arc **arc_bucket(struct recorder *recorder, const struct function *caller,
			    uintptr_t address)
{
	return &recorder->arc_buckets[bucket_of((uintptr_t)caller * 8 + address)];
}

// The arc from the top frame, or NULL.
HOT struct arc *recorder_find_arc(struct recorder *recorder, uintptr_t address)
{
	const struct function *caller = recorder->top->function;
	struct arc *arc = *arc_bucket(recorder, caller, address);

	while (arc && (arc->address != address || arc->caller != caller))
		arc = arc->next;
	return arc;
}

HOT bool recorder_is_asleep(const struct recorder *recorder)
{
	return GET(recorder->suspensions) || GET(recorder->waiting) == GET(recorder->top);
}

HOT uint64_t excess(uint64_t value, uint64_t over)
{
	return value > over ? value - over : 0;
}

HOT void durations_add(struct durations *durations, uint64_t time)
{
	ADD(durations->count, 1);
	ADD(durations->sum, time);
	if (__builtin_expect(time > GET(durations->max), 0))
		SET(durations->max, time);
	if (__builtin_expect(~time > GET(durations->inverted_min), 0))
		SET(durations->inverted_min, ~time);
}
