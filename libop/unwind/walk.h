// Walks a copied stack from its leaf to its root. Whatever the bytes are, a walk ends, reads
// nothing outside the copy, and says why it ended.
#pragma once

#include "libop/session/samples.h"
#include "libop/unwind/state.h"

// What is at an address.
struct op_walk_site {
	struct op_frame frame;
	const struct op_rule *rule; // NULL for executable memory that nothing describes
	bool follows_call; // for a caller: its address can be returned to
};

// Not an end: the step was taken.
#define OP_WALK_ON OP_END_COUNT

struct op_walk {
	// NULL for an address in no executable mapping. A caller's address is its return address
	// less one. The result is valid until the next call; its rule, until the walk ends.
	const struct op_walk_site *(*site)(struct op_walk *walk, uint64_t address, bool is_caller);
	// Takes the step for a rule of OP_RULE_RUNTIME or above. It may rewrite the last frames,
	// and add one.
	enum op_stack_end (*runtime_step)(struct op_walk *walk, const struct op_rule *rule);
	// The frame for an address whose site has no rule.
	struct op_frame (*undescribed)(struct op_walk *walk, uint64_t address);

	// For a walk that starts without the frame pointer; may be NULL. How far the caller's stack
	// pointer is likely to be above that of the function at an address.
	bool (*frame_size)(struct op_walk *walk, uint64_t address, int32_t *size);

	// Whether to end at code that nothing describes, rather than try its frame pointer.
	bool stops_at_undescribed;

	struct op_unwind_state state;
	// The kernel's frame-pointer chain, which may reach beyond the copy. It starts with the pc.
	const uint64_t *chain;
	size_t chain_depth;
	struct op_frame *frames; // room for OP_STACK_DEPTH_LIMIT; the walk appends to them
	size_t depth;
};

enum op_stack_end op_walk_run(struct op_walk *walk);
// Uses the kernel's chain alone, for a process whose registers we cannot read.
enum op_stack_end op_walk_chain(struct op_walk *walk);

enum op_scrutiny {
	OP_ANY_CODE, // the caller's address is in executable memory
	OP_LIKELY_CALLER, // and follows a call, or may yet turn out to
	OP_CERTAIN_CALLER, // and is known to follow a call
	// As those two, but never in a file's code.
	OP_LIKELY_GENERATED_CALLER,
	OP_CERTAIN_GENERATED_CALLER,
};

// Takes a step if where it leads passes the scrutiny, and gives OP_WALK_ON; else why not.
enum op_stack_end op_walk_try(struct op_walk *walk, const struct op_step *step,
			      enum op_scrutiny scrutiny);
