// Parses the records in a perf_event ring.
#pragma once

#include <linux/perf_event.h>

#include "daemon/source/source.h"

// Every event asks for these, so that every record has them in a known place.
#define OP_SAMPLE_IDENTITY (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TID | PERF_SAMPLE_TIME)

// What an event's samples hold after the identity and the instruction pointer.
struct op_sample_layout {
	uint32_t event;
	uint64_t period; // 0 if each sample has its own
	bool has_chain;
	uint32_t register_count;
	bool has_stack;
	bool has_cgroup;
};

struct op_perf_record {
	struct op_trace trace; // without `cpu`. A loss of any kind is OP_TRACE_LOST_RECORDS.
	uint64_t
		id; // of the event that wrote it, or of the event which that one was inherited from
	uint32_t writer_tid; // the thread that was running: of a fork, the parent
};

// The layout of an event's samples, or NULL if the id is unknown.
typedef const struct op_sample_layout *op_layout_finder(uint64_t id, const void *context);

// Parses one whole record, header included, at an address aligned to 8 bytes. The result points
// into it. False if it is malformed or of no interest.
bool op_perf_record_parse(struct op_bytes bytes, op_layout_finder *find_layout, const void *context,
			  struct op_perf_record *record);
