// The records of a slice's info file: what was recorded, where, when, and what was lost.
//
// Each put function appends one record. Each get function parses a record's fields and returns
// false if they are malformed; strings point into the record. Needs libc alone.
#pragma once

#include "libop/base/format.h"

// Facts about the whole slice, as text. The last value of a key holds.
#define OP_PROPERTY_PRODUCER "producer" // "operf 1.0"
#define OP_PROPERTY_COMMAND "command" // what was profiled, for people
#define OP_PROPERTY_HOST "host"
#define OP_PROPERTY_BOOT_ID "boot_id"
#define OP_PROPERTY_KERNEL "kernel" // its release
#define OP_PROPERTY_ARCH "arch" // as uname -m
#define OP_PROPERTY_CPU_NAME "cpu_name"
#define OP_PROPERTY_CPU_TYPE "cpu_type" // "family/model", as ophelp prints it
#define OP_PROPERTY_CPU_MHZ "cpu_mhz"
#define OP_PROPERTY_CPU_COUNT "cpu_count"
#define OP_PROPERTY_SCOPE "scope" // "command", "process" or "system"
#define OP_PROPERTY_SEPARATE "separate" // how reports split by default: a list of thread, cpu
#define OP_PROPERTY_DENOMINATOR "denominator" // divides every weight and count; 1 if absent
// The most that weighting has multiplied any sample's count by, as a decimal; 1 if absent.
#define OP_PROPERTY_MAGNIFICATION "magnification"
// OP_NAMING_DEFERRED if the writer stored no names, and left that to opjitconv.
#define OP_PROPERTY_NAMING "naming"
#define OP_NAMING_DEFERRED "deferred"

struct op_property {
	const char *key;
	const char *value;
};

// Ties the samples' clock to the wall clock until the next such record. The first one marks the
// start of the slice.
struct op_clock_anchor {
	uint64_t time;
	uint64_t wall_time; // nanoseconds since 1970
};

enum op_unit { OP_UNIT_COUNT, OP_UNIT_NANOSECONDS, OP_UNIT_BYTES };

enum {
	OP_EVENT_KERNEL = 1, // counted in the kernel
	OP_EVENT_USER = 2, // counted in user space
	OP_EVENT_STACKS = 4, // samples have whole stacks, not just a leaf
	OP_EVENT_SAMPLED = 8, // people read it in samples (weight / period), not in its unit
	OP_EVENT_TRACED = 16, // it stands for the calls file, and its samples are never stored
	OP_EVENT_LIVE = 32, // it counts only objects that were still reachable at the end
};

struct op_event_info {
	uint32_t id; // from 1
	const char *name;
	const char *description;
	enum op_unit unit;
	uint32_t flags;
	uint64_t period; // the nominal weight of a sample; 0 if the kernel varies it
	uint64_t frequency; // in Hz, if the rate was given that way
	uint64_t unit_mask;
	const char *unit_mask_text;
};

// The kind decides what a frame's offset means.
enum op_image_kind {
	OP_IMAGE_FILE, // an ELF file: an offset in the file
	OP_IMAGE_VDSO, // an offset from its start
	OP_IMAGE_KERNEL, // the kernel, a module or BPF code: an address
	OP_IMAGE_ANONYMOUS, // memory with no file, from `start` to `end`: an address
	OP_IMAGE_SYNTHETIC, // no code behind it: a number that only leads to the stored names
};

enum { OP_BUILD_ID_LIMIT = 64 };

struct op_image_info {
	uint32_t id; // from 1. A later record with the same id replaces this one.
	enum op_image_kind kind;
	// As its process saw it. Kernel: "/proc/kallsyms", a vmlinux path, "/no-vmlinux" or
	// "/MODULE". Others: "[vdso]", "anon", "[heap]" and the like.
	const char *path;
	struct op_bytes build_id; // if empty, the next four fields identify a file
	uint64_t device;
	uint64_t inode;
	uint64_t size;
	uint64_t modified; // nanoseconds since 1970
	uint64_t start; // where anonymous memory or kernel text lay
	uint64_t end;
	uint32_t tgid; // the owner of anonymous memory
};

// What happened since the previous such record. The last one marks the end of the slice.
struct op_progress {
	uint64_t time;
	uint64_t cpu_time; // used by the profiled processes
	uint64_t samples; // stored
	uint64_t lost_samples;
	uint64_t lost_records; // about mappings and processes
	uint64_t throttles; // times that the kernel paused an event
};

// Something that the reader of a report should know, with its remedy.
struct op_notice {
	uint64_t time;
	uint32_t tgid; // 0 if it is about no one process
	const char *topic; // a stable word, such as "kernel-symbols"
	const char *text;
};

void op_property_put(struct op_buffer *out, const char *key, const char *value);
bool op_property_get(struct op_cursor fields, struct op_property *property);
void op_clock_anchor_put(struct op_buffer *out, const struct op_clock_anchor *anchor);
bool op_clock_anchor_get(struct op_cursor fields, struct op_clock_anchor *anchor);
void op_event_info_put(struct op_buffer *out, const struct op_event_info *event);
bool op_event_info_get(struct op_cursor fields, struct op_event_info *event);
void op_image_info_put(struct op_buffer *out, const struct op_image_info *image);
bool op_image_info_get(struct op_cursor fields, struct op_image_info *image);
void op_progress_put(struct op_buffer *out, const struct op_progress *progress);
bool op_progress_get(struct op_cursor fields, struct op_progress *progress);
void op_notice_put(struct op_buffer *out, const struct op_notice *notice);
bool op_notice_get(struct op_cursor fields, struct op_notice *notice);
