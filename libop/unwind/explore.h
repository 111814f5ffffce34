// Finds a frame's caller where no table describes it, by running the code symbolically from the
// current instruction until it leaves. Values are in terms of the registers at the start.
#pragma once

#include "libop/unwind/rule.h"

enum { OP_STORE_LIMIT = 24 };

struct op_machine {
	struct op_value registers[OP_REGISTER_COUNT];
	uint32_t store_count;
	struct {
		struct op_value address;
		struct op_value value;
	} stores[OP_STORE_LIMIT];
};

enum op_verdict { OP_EXPLORE_ON, OP_EXPLORE_ELSEWHERE, OP_EXPLORE_FOUND };

// Sees each instruction, at `offset` in the code, once its effects have been applied.
typedef enum op_verdict op_explore_visitor(void *context, const struct op_machine *machine,
					   size_t offset, const struct op_instruction *instruction);

// Tries the paths from `start`, falling through before branching, for at most `budget`
// instructions in all. True if the visitor found what it looked for.
bool op_explore(const struct op_cpu *cpu, struct op_bytes code, size_t start, unsigned budget,
		op_explore_visitor *visit, void *context);

struct op_value op_machine_load(const struct op_machine *machine, unsigned base, int32_t offset);

// The step of code that leaves now for the address `pc`. False if that cannot be a return.
bool op_machine_step(const struct op_cpu *cpu, const struct op_machine *machine, struct op_value pc,
		     struct op_step *step);

typedef bool op_explorer(const struct op_cpu *cpu, struct op_bytes code, size_t start,
			 unsigned budget, struct op_step *step);
// The step that the first return instruction found would take.
op_explorer op_explore_to_return;
// The step if the first jump out of the code is a tail call, which only its result can show.
op_explorer op_explore_to_tail_call;

// How far the stack pointer falls between the start of the code and the instruction that holds the
// offset `target`. If no path gets there, the answer is that for the first call.
bool op_explore_stack_growth(const struct op_cpu *cpu, struct op_bytes code, size_t target,
			     unsigned budget, int32_t *growth);
