// The records of a slice's OP_CALLS_FILE: exact totals of calls, as liboptrace gathers them.
// Conventions are as in info.h. Times are nanoseconds. Needs libc alone.
//
// A file is one or more dumps: a dump record, then the other records in any order. If a dump takes
// several chunks, each should start with the same dump record. Records with equal keys add up, so a
// writer may put each thread's table as it is. The info file needs the images, and no event.
#pragma once

#include "libop/session/samples.h"

// One process's totals since it began, or since they were last reset.
struct op_call_dump {
	// Random, and new after each reset, fork and exec. Of the dumps with one tally, in
	// whichever slices, only the highest serial counts: it includes the others. 0 always
	// counts.
	uint64_t tally;
	uint64_t serial;
	struct op_process_info process;
	const char *clock; // "cycle-counter" or "monotonic"
	uint64_t hook_cost; // picoseconds that were taken out for each call
};

// A function's entry. In image 0, the offset is an address in no known module.
struct op_call_site {
	uint32_t image;
	uint64_t offset;
};

// `count` durations. With none, the minimum and maximum mean nothing.
struct op_durations {
	uint64_t count;
	uint64_t min;
	uint64_t max;
	uint64_t sum;
};

struct op_call_totals {
	uint64_t entered;
	uint64_t calls_made;
	struct op_durations total; // on the stack; in a recursion, only the outermost call counts
	struct op_durations self; // on top of the stack
};

struct op_call_function {
	struct op_call_site site;
	struct op_call_totals totals;
};

struct op_call_arc {
	struct op_call_site caller; // all zeros if no traced function was on the stack
	struct op_call_site callee;
	uint64_t count;
};

enum op_call_thread_state { OP_THREAD_RUNNING, OP_THREAD_SLEEPING, OP_THREAD_ENDED };

struct op_call_thread {
	uint32_t tid;
	uint64_t start; // any number that tells threads with one tid apart, and survives a reset
	const char *name;
	enum op_call_thread_state state;
	uint64_t calls;
	uint64_t deepest_stack; // bytes
	uint64_t overflows; // calls beyond the limit on frames
	uint64_t rejected; // calls left out because the stack had switched
	uint64_t unwinds; // times that more than one frame was left at once
	uint64_t profiled_time;
	uint64_t overhead_time;
	uint64_t sleep_time;
};

// A segment of a module.
struct op_call_module {
	uint32_t image;
	uint64_t start; // addresses in the process
	uint64_t end;
	uint64_t offset; // in the image
	uint32_t protection; // PROT_READ, PROT_WRITE and PROT_EXEC
	bool loaded;
};

// A table that was too small.
struct op_call_limit {
	const char *name; // what it holds, in the plural: "functions", "arcs", "threads", "frames"
	const char *setting; // the environment variable that raises it
	uint64_t size;
	uint64_t missed; // calls that did not fit
};

void op_call_dump_put(struct op_buffer *out, const struct op_call_dump *dump);
bool op_call_dump_get(struct op_cursor fields, struct op_call_dump *dump);
void op_call_function_put(struct op_buffer *out, const struct op_call_function *function);
bool op_call_function_get(struct op_cursor fields, struct op_call_function *function);
void op_call_arc_put(struct op_buffer *out, const struct op_call_arc *arc);
bool op_call_arc_get(struct op_cursor fields, struct op_call_arc *arc);
void op_call_thread_put(struct op_buffer *out, const struct op_call_thread *thread);
bool op_call_thread_get(struct op_cursor fields, struct op_call_thread *thread);
void op_call_module_put(struct op_buffer *out, const struct op_call_module *module);
bool op_call_module_get(struct op_cursor fields, struct op_call_module *module);
void op_call_limit_put(struct op_buffer *out, const struct op_call_limit *limit);
bool op_call_limit_get(struct op_cursor fields, struct op_call_limit *limit);

// The addresses that need names in any record of a calls file. Returns how many it stored.
size_t op_call_record_sites(const struct op_record *record, struct op_call_site sites[2]);

// Sums stop at UINT64_MAX.
void op_call_totals_add(struct op_call_totals *sum, const struct op_call_totals *more);
const char *op_call_thread_state_name(enum op_call_thread_state state);
