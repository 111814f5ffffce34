// What the writers, readers and cleaner of jprof logs agree on. doc/jprof-log.md is the
// specification. Needs libc alone.
#pragma once

#include "libop/jit/sampling.h"
#include "libop/session/code.h"

#define OP_LOG_SUFFIX ".jprof"
#define OP_LOG_DIR_VARIABLE "JPROF_DIR"
#define OP_LOG_SEGMENT_VARIABLE "JPROF_SEGMENT_SIZE"
// A log whose writer's name starts with this is a secondary source.
#define OP_LOG_OPAGENT_WRITER "libopagent "

enum {
	OP_LOG_SIZE_LIMIT = 1 << 30, // of one segment
	OP_LOG_SEGMENT_SIZE = 32 << 20,
	OP_LOG_FAMILY_DIGITS = 8, // of a name's UNIQUE, which all segments of a log share
};

// A reader says what it wants by holding a read lock on one of these bytes of the log.
enum op_log_lock {
	OP_LOG_LOCK_READING = 0,
	OP_LOG_LOCK_EXIT = 1,
};

// `type` is F_RDLCK, F_WRLCK or F_UNLCK. The lock belongs to the open file. This never waits.
bool op_log_lock(int fd, enum op_log_lock byte, short type);
// Whether another open file holds a lock that would conflict with one of this type.
bool op_log_is_locked(int fd, enum op_log_lock byte, short type);

enum op_log_close_reason {
	OP_LOG_FINISHED,
	OP_LOG_FULL,
	OP_LOG_CONTINUED, // in the next segment
};

enum op_log_sampling { OP_LOG_SAMPLING_ON, OP_LOG_SAMPLING_REFUSED };

// Every record that only logs have starts with a time. These follow it, as its type requires.
struct op_log_record {
	enum op_record_type type;
	uint64_t time;
	uint64_t address; // UNLOAD, MOVE, SCOPES
	uint64_t new_address; // MOVE
	uint32_t task; // LOG_OPEN: the tgid. THREAD_NAME, SAMPLE: the tid.
	uint64_t start_time; // LOG_OPEN: of the process, in clock ticks since boot
	uint32_t segment; // LOG_OPEN
	uint32_t reason; // LOG_CLOSE. SAMPLING: its state. SAMPLE: why its stack ends.
	// LOG_OPEN: the writer's name. THREAD_NAME: the thread's. SAMPLE: a class's signature.
	const char *text;
	struct op_bytes methods; // SCOPES: as in struct op_code
	struct op_bytes data; // SCOPES: the scopes. SAMPLE: (method, position) pairs, leaf first.
	uint32_t kind; // SAMPLING, SAMPLE: an enum op_sampling_kind
	uint64_t amount; // SAMPLING: the interval. SAMPLE: the weight. DROPPED: the count.
	uint64_t age; // SAMPLE: how long before `time` it was taken
	const char *thread_name; // SAMPLE, if it has an age
};

void op_log_record_put(struct op_buffer *out, const struct op_log_record *record);
// A record of any other type is accepted, with only `type` filled in.
bool op_log_record_get(struct op_record stored, struct op_log_record *record);
