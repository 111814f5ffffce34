// From what people type after -e to what the kernel is asked for.
#pragma once

#include <linux/perf_event.h>

#include "libop/base/error.h"
#include "libop/base/vector.h"
#include "libop/session/info.h"

enum { OP_EVENT_LIMIT = 24 };

struct op_event {
	struct op_event_info info; // its strings belong to the list
	// What to count, where and how often. What a sample holds is left to whoever opens it.
	struct perf_event_attr attr;
};

// All zeros is an empty list. An item's info.id is its index + 1.
struct op_event_list {
	struct op_event *items;
	size_t count;
	size_t capacity;
};

enum op_stack_choice {
	OP_STACKS_DEFAULT, // every event has stacks, except one with an explicit count
	OP_STACKS_ON,
	OP_STACKS_OFF,
};

struct op_event_request {
	// Each is a comma-separated list of name[:count[:unitmask[:kernel[:user]]]].
	// None at all means "default".
	const char *const *specs;
	size_t spec_count;
	uint64_t frequency; // in Hz, as the user asked; 0 if they did not
	uint64_t default_frequency; // the front end's; lowered to the kernel's limit if need be
	enum op_stack_choice stacks;
	bool counted; // not sampled: specs have no count, there is no rate, and names stay as typed
	bool any_count; // counts are not held to their minimum
	bool hypothetical; // for another machine, so this one's kernel is not asked
};

// Fills an empty list, and appends to `notices` what the user should know of any substitution.
// After an error the list is still empty.
OP_CHECK struct op_error *op_event_list_build(const struct op_event_request *request,
					      op_strings *notices, struct op_event_list *list);
void op_event_list_cleanup(struct op_event_list *list);

// Whether it counts nanoseconds of CPU time.
bool op_event_is_clock(const struct perf_event_attr *attr);
// The shortest period at which it can be sampled.
uint64_t op_event_least_count(const struct perf_event_attr *attr);

struct op_unit_mask {
	const char *name;
	const char *description;
	uint64_t code;
	bool is_default;
};

struct op_event_name {
	const char *name;
	const char *description;
	const char *group; // "software", "hardware", or the name of a libpfm4 PMU
	uint64_t code; // the CPU's number for it; the kernel's for a generic event
	uint64_t least_count;
	const struct op_unit_mask *masks;
	size_t mask_count;
};

typedef void op_event_visitor(const struct op_event_name *event, void *context);

// Calls `visit` for each event that this machine can count, group by group. The strings last
// only for the call.
void op_each_event(op_event_visitor *visit, void *context);
