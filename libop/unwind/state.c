#include "libop/unwind/state.h"

#include "libop/base/alloc.h"

enum { PREFETCH_DISTANCE = 1536, CACHE_LINE = 64 };

// The copy has left the CPU's caches, and a walk strides too unevenly for them to guess.
static inline void prefetch_from(struct op_unwind_state *state, uint64_t offset)
{
	uint64_t end = OP_MIN(offset + PREFETCH_DISTANCE, state->stack.size);
	uint64_t at = OP_MAX(state->prefetched, offset);

	for (; at < end; at += CACHE_LINE)
		op_prefetch(state->stack.data + at);
	state->prefetched = at;
}

void op_unwind_begin(struct op_unwind_state *state, const struct op_cpu *cpu,
		     const uint64_t *sampled, struct op_bytes stack)
{
	*state = (struct op_unwind_state){ .cpu = cpu, .stack = stack, .interrupted = true };
	for (int i = 0; i < __builtin_popcountll(cpu->perf_mask); i++) {
		state->registers[cpu->from_perf[i]] = sampled[i];
		state->known |= UINT64_C(1) << cpu->from_perf[i];
	}
	state->stack_start = state->registers[cpu->sp];
	prefetch_from(state, 0);
}

static inline enum op_step_result evaluate(const struct op_unwind_state *state,
					   const struct op_value *value, uint64_t cfa,
					   uint64_t *result)
{
	if (value->reg != OP_CFA && !op_unwind_knows(state, value->reg))
		return OP_STEP_FAILED;
	*result = (value->reg == OP_CFA ? cfa : state->registers[value->reg]) + value->offsets[0];
	for (unsigned i = 0; i < value->loads; i++) {
		enum op_step_result read = op_unwind_read(state, *result, result);

		if (read != OP_STEP_DONE)
			return read;
		*result += value->offsets[i + 1];
	}
	return OP_STEP_DONE;
}

static inline bool restore(const struct op_unwind_state *state, const struct op_value *value,
			   unsigned reg, uint64_t cfa, uint64_t *result)
{
	if (evaluate(state, value, cfa, result) == OP_STEP_DONE)
		return true;
	// In an epilogue, compilers still describe a register as saved after it has been popped.
	*result = state->registers[reg];
	return state->interrupted && value->reg == OP_CFA && value->loads == 1 &&
	       cfa + value->offsets[0] < state->stack_start;
}

enum op_step_result op_unwind_preview(const struct op_unwind_state *state,
				      const struct op_step *step, struct op_caller *caller)
{
	const struct op_cpu *cpu = state->cpu;
	enum op_step_result result = evaluate(state, &step->sp, 0, &caller->sp);

	if (result != OP_STEP_DONE)
		return result;
	// Only the innermost frame can be empty, so a walk always ends.
	if (caller->sp < state->registers[cpu->sp] + !state->interrupted)
		return OP_STEP_FAILED;
	result = evaluate(state, &step->pc, caller->sp, &caller->pc);
	if (result != OP_STEP_DONE)
		return result;
	caller->pc &= cpu->address_mask;
	caller->has_fp = restore(state, &step->fp, cpu->fp, caller->sp, &caller->fp);
	caller->has_base = restore(state, &step->base, cpu->base, caller->sp, &caller->base);
	return OP_STEP_DONE;
}

void op_unwind_move(struct op_unwind_state *state, const struct op_caller *caller)
{
	const struct op_cpu *cpu = state->cpu;

	state->registers[cpu->sp] = caller->sp;
	state->registers[cpu->pc] = caller->pc;
	state->registers[cpu->fp] = caller->fp;
	state->registers[cpu->base] = caller->base;
	state->known = UINT64_C(1) << cpu->sp | UINT64_C(1) << cpu->pc |
		       (uint64_t)caller->has_fp << cpu->fp |
		       (uint64_t)caller->has_base << cpu->base;
	state->interrupted = false;
	prefetch_from(state, caller->sp - state->stack_start);
}

enum op_step_result op_unwind_signal(struct op_unwind_state *state)
{
	const struct op_cpu *cpu = state->cpu;
	uint64_t sp = state->registers[cpu->sp];

	if (!op_unwind_knows(state, cpu->sp))
		return OP_STEP_FAILED;
	for (uint64_t reg = 0; reg <= cpu->pc; reg++) {
		enum op_step_result result = op_unwind_read(
			state, sp + cpu->signal_registers + 8 * reg, &state->registers[reg]);

		if (result != OP_STEP_DONE)
			return result;
		state->known |= UINT64_C(1) << reg;
	}
	state->interrupted = true;
	// The handler ran on an alternate stack, and the thread's own was not copied.
	if (state->registers[cpu->sp] <= sp)
		state->stack_start = state->stack.size = 0;
	return OP_STEP_DONE;
}
