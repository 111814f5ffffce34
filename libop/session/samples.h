// What a sample file holds. sample_writer.h writes it and sample_reader.h reads it.
//
// A file is a series of tables. A table belongs to one process and stands alone: it numbers its
// own threads, contexts, frames and stack nodes, each from 1.
#pragma once

#include "libop/base/format.h"

enum {
	OP_STACK_DEPTH_LIMIT = 16384,
	OP_TABLE_LIMIT = 1 << 22, // the largest id of anything in a table
	OP_LABEL_LIMIT = 8,
};

// A reused PID has another start time, and each exec raises the count.
struct op_process_id {
	uint64_t start; // CLOCK_BOOTTIME if it was running already, else the time of its fork
	uint32_t tgid; // 0 if unknown
	uint32_t execs;
};

struct op_process_info {
	struct op_process_id id;
	uint32_t parent;
	uint32_t executable; // an image id, or 0 as for a kernel thread
	const char *comm;
	const char *command; // "" if unknown
	const char *cgroup; // "" if unknown
};

struct op_thread_info {
	uint32_t tid; // 0 if unknown
	uint64_t start; // tells threads with one tid apart
	const char *name; // the last name that was stored holds for the thread's whole life
};

// A caller's offset is its return address less one, so every offset lies in its own instruction.
enum op_frame_kind {
	OP_FRAME_MISSING, // only when reading: its definition was in a damaged chunk
	OP_FRAME_ADDRESS, // owner: an image. offset: see enum op_image_kind.
	OP_FRAME_CODE, // owner: code in the process's code file. offset: from its start.
	OP_FRAME_METHOD, // interpreted. owner: a method in the code file. offset: a position.
	OP_FRAME_MARKER, // owner: an enum op_marker
};

enum op_marker {
	OP_MARKER_UNKNOWN, // an address in no mapping
	OP_MARKER_INTERPRETED, // an interpreted method whose name could not be read
	OP_MARKER_CONTINUATION, // the rest of a virtual thread's frames are on the heap
	OP_MARKER_NO_STACK, // time for which no stack could be had
};

struct op_frame {
	uint32_t kind;
	uint32_t owner;
	uint64_t offset;
};

// Why a stack has no more frames.
enum op_stack_end {
	OP_END_LEAF_ONLY, // no stack was asked for
	OP_END_ROOT, // it is whole
	OP_END_UNCHECKED, // a frame-pointer chain or an imported stack: it may be whole
	OP_END_COPY_EXHAUSTED, // deeper than the copy of the stack
	OP_END_UNKNOWN_CODE, // an address in no known image or generated code
	OP_END_NO_RULE, // known code with no way to step over its frame
	OP_END_BAD_FRAME, // a step led somewhere impossible
	OP_END_TOO_DEEP, // more than OP_STACK_DEPTH_LIMIT frames
	OP_END_UNKNOWN_RUNTIME, // a JVM whose tables we cannot use
	OP_END_DEOPTIMISING, // the JVM was rebuilding the frames
	OP_END_NO_USER_STACK, // the thread was starting, in exec or exiting
	OP_END_CONTINUATION, // the rest of a virtual thread's frames were on the heap
	OP_END_DAMAGED, // only when reading
	OP_END_COUNT
};

struct op_label {
	const char *key;
	const char *value;
};

enum { OP_NO_CPU = -1 };

const char *op_marker_name(enum op_marker marker); // "[interpreted]"
const char *op_stack_end_name(enum op_stack_end end); // a stable word: "copy-exhausted"
const char *op_stack_end_description(enum op_stack_end end); // for people
