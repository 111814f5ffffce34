// A process whose memory is traced, with its threads.
#pragma once

#include "daemon/memory/reading.h"
#include "libop/base/map.h"

struct op_subject_thread {
	uint32_t tid;
	uint32_t owner; // 0 until it has a value
	uint64_t start;
	char *name; // or NULL
	uint64_t stack_pointer; // the last that was seen, or 0
	uint64_t lowest_pointer; // since its stack was last read, or 0
	uint64_t stack_top; // 0 until its stack is found
	uint64_t stack_reserved;
	uint64_t deepest;
	uint64_t faults;
	uint64_t touched;
};

struct op_subject {
	struct op_process_id id;
	uint32_t owner; // 0 until it has a value
	char *name;
	char *executable; // these three may be NULL
	char *cgroup;
	char *memory_cgroup;
	struct op_map threads;
	bool left_out; // it is a kernel thread, or in another cgroup
	bool readable;
	uint64_t ended; // when, or 0
	bool peak_is_final;
	uint64_t totals_hash; // of its statm file
	uint64_t resident;
	uint64_t peak;
	// As of the last reading of the costly parts.
	uint64_t detailed; // when, or 0
	uint64_t cpu_time;
	uint64_t faults;
	uint64_t detailed_resident;
	bool changed; // since then
	bool generates_code;
	unsigned counter_searches; // on that hint
	uint64_t jvm_since; // when HotSpot was first seen in it, or 0
	int counters; // HotSpot's, or -1
};

struct op_subject *op_subject_new(struct op_process_id id);
void op_subject_free(struct op_subject *subject);

static inline struct op_subject_thread *op_subject_thread(const struct op_subject *subject,
							  uint32_t tid)
{
	return op_map_get_pointer(&subject->threads, tid);
}

// These store the present names too.
uint32_t op_subject_owner(struct op_reading *reading, struct op_subject *subject);
uint32_t op_subject_thread_owner(struct op_reading *reading, struct op_subject *subject,
				 struct op_subject_thread *thread);

void op_subject_raise_peak(struct op_reading *reading, struct op_subject *subject, uint64_t peak);
void op_subject_note_stack(struct op_subject_thread *thread, uint64_t stack_pointer);
// Brings a thread up to `faults` in all, of which each new one stands for `fault_size` bytes.
void op_subject_count_faults(struct op_reading *reading, struct op_subject *subject,
			     struct op_subject_thread *thread, uint64_t faults,
			     uint64_t fault_size);

// The cheap parts of a reading.
void op_subject_read(struct op_reading *reading, struct op_subject *subject);
// Whether it has run or changed size since op_subject_read_details().
bool op_subject_is_stale(const struct op_subject *subject);
// The costly parts: regions and threads.
void op_subject_read_details(struct op_reading *reading, struct op_subject *subject);

// These end the series, and free what they are given.
void op_subject_end_thread(struct op_reading *reading, struct op_subject *subject,
			   struct op_subject_thread *thread);
void op_subject_end(struct op_reading *reading, struct op_subject *subject);
