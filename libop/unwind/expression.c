#include "libop/unwind/expression.h"

#include <dwarf.h>

enum { OPERAND_LIMIT = 16 };

struct evaluation {
	const struct op_unwind_state *state;
	const uint64_t *cfa; // NULL while it is being worked out
	bool is_value; // rather than the address of one
	size_t depth;
	uint64_t operands[OPERAND_LIMIT];
};

static bool push(struct evaluation *evaluation, uint64_t value)
{
	if (evaluation->depth == OPERAND_LIMIT)
		return false;
	evaluation->operands[evaluation->depth++] = value;
	return true;
}

static bool push_register(struct evaluation *evaluation, uint64_t reg, uint64_t offset)
{
	return reg < OP_REGISTER_COUNT && op_unwind_knows(evaluation->state, reg) &&
	       push(evaluation, evaluation->state->registers[reg] + offset);
}

static bool combine(struct evaluation *evaluation, uint8_t atom)
{
	if (evaluation->depth < 2)
		return false;
	uint64_t right = evaluation->operands[--evaluation->depth];
	uint64_t left = evaluation->operands[--evaluation->depth];

	switch (atom) {
	case DW_OP_plus:
		return push(evaluation, left + right);
	case DW_OP_minus:
		return push(evaluation, left - right);
	case DW_OP_mul:
		return push(evaluation, left * right);
	case DW_OP_and:
		return push(evaluation, left & right);
	case DW_OP_or:
		return push(evaluation, left | right);
	case DW_OP_shl:
		return push(evaluation, left << (right & 63));
	case DW_OP_shr:
		return push(evaluation, left >> (right & 63));
	case DW_OP_ge:
		return push(evaluation, (int64_t)left >= (int64_t)right);
	default:
		return false;
	}
}

// There are no jumps among these, so evaluation ends.
static bool execute(struct evaluation *evaluation, const Dwarf_Op *op)
{
	switch (op->atom) {
	case DW_OP_lit0 ... DW_OP_lit31:
		return push(evaluation, op->atom - DW_OP_lit0);
	case DW_OP_const1u ... DW_OP_consts:
		return push(evaluation, op->number);
	case DW_OP_breg0 ... DW_OP_breg31:
		return push_register(evaluation, op->atom - DW_OP_breg0, op->number);
	case DW_OP_bregx:
		return push_register(evaluation, op->number, op->number2);
	case DW_OP_regx:
		evaluation->is_value = true;
		return push_register(evaluation, op->number, 0);
	case DW_OP_call_frame_cfa:
		return evaluation->cfa && push(evaluation, *evaluation->cfa);
	case DW_OP_plus_uconst:
		return push(evaluation, op->number) && combine(evaluation, DW_OP_plus);
	case DW_OP_drop:
		return evaluation->depth && evaluation->depth--;
	case DW_OP_stack_value:
		evaluation->is_value = true;
		return true;
	default:
		return combine(evaluation, op->atom);
	}
}

static enum op_step_result evaluate(const struct op_unwind_state *state, const uint64_t *cfa,
				    const Dwarf_Op *ops, size_t count, uint64_t *result)
{
	struct evaluation evaluation = { .state = state, .cfa = cfa, .is_value = !cfa };

	for (size_t i = 0; i < count; i++) {
		enum op_step_result outcome;

		if (ops[i].atom == DW_OP_deref && evaluation.depth) {
			uint64_t *top = &evaluation.operands[evaluation.depth - 1];

			outcome = op_unwind_read(state, *top, top);
		} else {
			outcome = execute(&evaluation, &ops[i]) ? OP_STEP_DONE : OP_STEP_FAILED;
		}
		if (outcome != OP_STEP_DONE)
			return outcome;
	}
	if (!evaluation.depth)
		return OP_STEP_FAILED;
	*result = evaluation.operands[evaluation.depth - 1];
	return evaluation.is_value ? OP_STEP_DONE : op_unwind_read(state, *result, result);
}

static enum op_step_result restore(const struct op_unwind_state *state, Dwarf_Frame *frame,
				   uint64_t cfa, unsigned reg, uint64_t *value)
{
	const struct op_cpu *cpu = state->cpu;
	Dwarf_Op storage[3];
	Dwarf_Op *ops;
	size_t count;

	if (dwarf_frame_register(frame, (int)reg, storage, &ops, &count))
		return OP_STEP_FAILED;
	enum op_step_result result = evaluate(state, &cfa, ops, count, value);
	// A callee-saved register that is not described, or has been popped again, is unchanged.
	bool kept = reg == cpu->fp || reg == cpu->base || reg == cpu->link;
	if (result != OP_STEP_FAILED || !kept || !op_unwind_knows(state, reg) ||
	    (count && !state->interrupted))
		return result;
	*value = state->registers[reg];
	return OP_STEP_DONE;
}

enum op_step_result op_unwind_by_dwarf(struct op_unwind_state *state, Dwarf_Frame *frame)
{
	const struct op_cpu *cpu = state->cpu;
	struct op_unwind_state caller = *state;
	int return_column = dwarf_frame_info(frame, NULL, NULL, &caller.interrupted);
	uint64_t *pc = &caller.registers[cpu->pc];
	Dwarf_Op *ops;
	size_t count;
	uint64_t cfa;

	if (return_column < 0 || dwarf_frame_cfa(frame, &ops, &count))
		return OP_STEP_FAILED;
	enum op_step_result result = evaluate(state, NULL, ops, count, &cfa);
	if (result == OP_STEP_DONE)
		result = restore(state, frame, cfa, return_column, pc);
	if (result != OP_STEP_DONE)
		return result;
	*pc &= cpu->address_mask;
	caller.known = UINT64_C(1) << cpu->pc | UINT64_C(1) << cpu->sp;
	for (unsigned reg = 0; reg < cpu->pc; reg++) {
		bool wanted = caller.interrupted || reg == cpu->fp || reg == cpu->base;

		if (wanted &&
		    restore(state, frame, cfa, reg, &caller.registers[reg]) == OP_STEP_DONE)
			caller.known |= UINT64_C(1) << reg;
	}
	caller.registers[cpu->sp] = cfa;
	// A handler on an alternate stack interrupted code whose own stack was not copied.
	if (cfa <= state->registers[cpu->sp] && !caller.interrupted)
		return OP_STEP_FAILED;
	if (cfa <= state->registers[cpu->sp])
		caller.stack_start = caller.stack.size = 0;
	*state = caller;
	return OP_STEP_DONE;
}
