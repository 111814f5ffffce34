// A thread's registers at one frame, over a copy of its stack.
//
// Another process controls all these bytes. Every read stays inside the copy.
#pragma once

#include "libop/unwind/rule.h"

struct op_unwind_state {
	const struct op_cpu *cpu;
	struct op_bytes stack;
	uint64_t stack_start; // the address of its first byte
	uint64_t prefetched; // bytes of it
	bool interrupted; // the pc is where the thread was stopped, not a return address
	uint64_t known; // a bit for each register that has a value
	uint64_t registers[OP_REGISTER_COUNT];
};

// Where a step leads.
struct op_caller {
	uint64_t sp;
	uint64_t pc;
	uint64_t fp;
	uint64_t base;
	bool has_fp;
	bool has_base;
};

enum op_step_result {
	OP_STEP_DONE,
	OP_STEP_PAST_COPY, // it needs bytes above those that were copied
	OP_STEP_FAILED,
};

// `sampled` holds the registers of cpu->perf_mask, and `stack` begins at the stack pointer.
void op_unwind_begin(struct op_unwind_state *state, const struct op_cpu *cpu,
		     const uint64_t *sampled, struct op_bytes stack);

static inline bool op_unwind_knows(const struct op_unwind_state *state, unsigned reg)
{
	return reg < OP_REGISTER_COUNT && state->known >> reg & 1;
}

static inline enum op_step_result op_unwind_read(const struct op_unwind_state *state,
						 uint64_t address, uint64_t *word)
{
	uint64_t offset = address - state->stack_start;

	if (offset >= state->stack.size || state->stack.size - offset < sizeof(*word))
		return address < state->stack_start ? OP_STEP_FAILED : OP_STEP_PAST_COPY;
	memcpy(word, state->stack.data + offset, sizeof(*word));
	return OP_STEP_DONE;
}

// Works out the caller, which must lie further up the stack, without moving there.
enum op_step_result op_unwind_preview(const struct op_unwind_state *state,
				      const struct op_step *step, struct op_caller *caller);
// Moves from a frame of OP_RULE_SIGNAL to the one that was interrupted.
enum op_step_result op_unwind_signal(struct op_unwind_state *state);
void op_unwind_move(struct op_unwind_state *state, const struct op_caller *caller);
