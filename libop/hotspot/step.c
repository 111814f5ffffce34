#include "libop/hotspot/step.h"

// Words below an interpreted frame's frame pointer, on every CPU.
enum { SENDER_SP_SLOT = 1, METHOD_SLOT = 3 };
// Operands and monitors; a larger gap means that the register is no frame pointer.
enum { INTERPRETED_FRAME_LIMIT = 1 << 20 };

static struct op_frame marker(enum op_marker which)
{
	return (struct op_frame){ OP_FRAME_MARKER, which, 0 };
}

// When the rule's own step leads nowhere, the frame may still have one of the usual shapes. A stale
// return address could deceive us here, so each must lead just after a call.
static enum op_stack_end step_compiled(struct op_walk *walk, const struct op_rule *rule)
{
	const struct op_cpu *cpu = walk->state.cpu;
	bool is_stub = rule->kind == OP_HOTSPOT_STUB;
	// The safepoint stub makes it look as if the polling instruction had called it.
	enum op_scrutiny for_stub = rule->detail ? OP_ANY_CODE : OP_LIKELY_CALLER;
	// Native code reaches a method only through a stub.
	enum op_stack_end end =
		op_walk_try(walk, &rule->step, is_stub ? for_stub : OP_LIKELY_GENERATED_CALLER);

	if (end == OP_WALK_ON || (end == OP_END_COPY_EXHAUSTED && !walk->state.interrupted))
		return end;
	// A stale link register follows a call too.
	if (cpu->link != OP_NO_REGISTER)
		return end;
	// A stub may be about to replace its return address, with that of an exception's handler.
	struct op_step unpatched = rule->step;
	unpatched.pc = op_value_at(OP_CFA, -8);
	const struct {
		bool possible;
		struct op_step step;
	} shapes[] = {
		{ is_stub, unpatched },
		{ walk->state.interrupted, op_step_frameless(cpu) },
		{ rule->detail > 0, op_step_fixed_frame(cpu, rule->detail) },
		// String.compareTo keeps a word pushed all through its loops.
		{ walk->state.interrupted && !is_stub && rule->detail > 0,
		  op_step_fixed_frame(cpu, (int32_t)((uint32_t)rule->detail + 8)) },
		{ walk->state.interrupted && !is_stub, op_step_fixed_frame(cpu, 16) },
		{ is_stub, op_step_frame_pointer(cpu) },
	};
	for (size_t i = 0; i < OP_LENGTH(shapes); i++)
		if (shapes[i].possible &&
		    op_walk_try(walk, &shapes[i].step,
				is_stub ? OP_CERTAIN_CALLER : OP_CERTAIN_GENERATED_CALLER) ==
			    OP_WALK_ON)
			return OP_WALK_ON;
	return end;
}

// The stub lies in the calling method's code, but is no second frame of that method.
static enum op_stack_end step_call_stub(struct op_walk *walk, const struct op_rule *rule)
{
	struct op_caller caller;

	if (op_unwind_preview(&walk->state, &rule->step, &caller) == OP_STEP_DONE) {
		const struct op_walk_site *site = walk->site(walk, caller.pc - 1, true);

		if (site && site->follows_call && site->frame.kind == OP_FRAME_CODE &&
		    site->frame.owner == walk->frames[walk->depth - 1].owner) {
			walk->depth--;
			op_unwind_move(&walk->state, &caller);
			return OP_WALK_ON;
		}
	}
	return step_compiled(walk, rule);
}

// The frame is still the compiled method's; only its return address was diverted.
static enum op_stack_end step_deoptimised(struct op_walk *walk, const struct op_rule *rule)
{
	struct op_unwind_state *state = &walk->state;
	uint32_t code = walk->frames[walk->depth - 1].owner;
	uint64_t pc;

	if (op_unwind_read(state, state->registers[state->cpu->sp] + rule->detail, &pc) !=
	    OP_STEP_DONE)
		return OP_END_COPY_EXHAUSTED;
	const struct op_walk_site *site = walk->site(walk, pc - 1, true);
	if (!site || !site->rule || site->frame.kind != OP_FRAME_CODE ||
	    site->frame.owner != code || site->rule->kind == OP_HOTSPOT_DEOPTIMISED)
		return OP_END_DEOPTIMISING;
	walk->depth--;
	state->registers[state->cpu->pc] = pc;
	state->interrupted = false;
	return OP_WALK_ON;
}

static uint64_t if_known(const struct op_unwind_state *state, unsigned reg)
{
	return op_unwind_knows(state, reg) ? state->registers[reg] : 0;
}

static enum op_stack_end step_interpreted(const struct op_hotspot_cpu *cpu, struct op_walk *walk,
					  op_interpreted_namer *name)
{
	const struct op_unwind_state *state = &walk->state;
	uint64_t fp = if_known(state, cpu->cpu->fp);
	uint64_t built = fp - state->registers[cpu->cpu->sp];
	struct op_interpreted_frame found = { 0 };
	struct op_step step = op_step_frame_pointer(cpu->cpu);

	walk->frames[walk->depth - 1] = marker(OP_MARKER_INTERPRETED);
	if (built > INTERPRETED_FRAME_LIMIT || built < cpu->smallest_frame ||
	    (built < 8 * METHOD_SLOT && !state->interrupted))
		return OP_END_BAD_FRAME;
	// What has not been pushed yet is still in its register.
	if (built < 8 * METHOD_SLOT)
		found.method = if_known(state, cpu->method);
	else if (op_unwind_read(state, fp - 8 * METHOD_SLOT, &found.method) != OP_STEP_DONE)
		return OP_END_COPY_EXHAUSTED;
	step.sp = built ? op_value_at(cpu->cpu->fp, -8 * SENDER_SP_SLOT) :
			  op_value_of(cpu->sender_sp, 0);
	found.return_address = state->interrupted ? 0 : state->registers[cpu->cpu->pc];
	found.bytecodes[0] = if_known(state, cpu->bytecode);
	for (size_t i = 0; i < OP_LENGTH(cpu->bytecode_slots); i++)
		op_unwind_read(state, fp - UINT64_C(8) * cpu->bytecode_slots[i],
			       &found.bytecodes[i + 1]);

	// Only a frame that leads to a caller is trusted enough to be named.
	enum op_stack_end end = op_walk_try(walk, &step, OP_LIKELY_CALLER);
	if (end != OP_END_BAD_FRAME && !name(walk, &found, &walk->frames[walk->depth - 1]))
		return OP_END_BAD_FRAME;
	return end;
}

static enum op_stack_end step_entry(const struct op_hotspot_cpu *cpu, struct op_walk *walk,
				    const struct op_rule *rule, op_interpreted_namer *name)
{
	struct op_interpreted_frame found = { .method = if_known(&walk->state, cpu->method) };

	walk->frames[walk->depth - 1] = marker(OP_MARKER_INTERPRETED);
	name(walk, &found, &walk->frames[walk->depth - 1]);
	return op_walk_try(walk, &rule->step, OP_LIKELY_CALLER);
}

// The method has gone from the stack, so its last few instructions count for its caller.
static bool step_exit(const struct op_hotspot_cpu *cpu, struct op_walk *walk,
		      const struct op_rule *rule)
{
	struct op_caller caller;

	if (op_unwind_preview(&walk->state, &rule->step, &caller) != OP_STEP_DONE)
		return false;
	const struct op_walk_site *site = walk->site(walk, caller.pc - 1, true);
	if (!site || !site->follows_call)
		return false;
	// A jump within the interpreter leaves the frame, and the registers, as they are.
	if (site->rule->kind == OP_HOTSPOT_INTERPRETED &&
	    caller.sp <= if_known(&walk->state, cpu->cpu->fp))
		return false;
	walk->depth--;
	op_unwind_move(&walk->state, &caller);
	return true;
}

enum op_stack_end op_hotspot_step(const struct op_hotspot_cpu *cpu, struct op_walk *walk,
				  const struct op_rule *rule, op_interpreted_namer *name)
{
	struct op_frame *last = &walk->frames[walk->depth - 1];

	switch (rule->kind) {
	case OP_HOTSPOT_CONTINUATION_ENTRY:
		last[1] = last[0];
		last[0] = marker(OP_MARKER_CONTINUATION);
		walk->depth++;
		return step_compiled(walk, rule);
	case OP_HOTSPOT_METHOD:
	case OP_HOTSPOT_STUB:
		return step_compiled(walk, rule);
	case OP_HOTSPOT_CALL_STUB:
		return step_call_stub(walk, rule);
	case OP_HOTSPOT_RETURN_BARRIER:
		*last = marker(OP_MARKER_CONTINUATION);
		return OP_END_CONTINUATION;
	case OP_HOTSPOT_DEOPTIMISED:
		return step_deoptimised(walk, rule);
	case OP_HOTSPOT_DEOPTIMISING:
		return OP_END_DEOPTIMISING;
	case OP_HOTSPOT_INTERPRETER_ENTRY:
		return step_entry(cpu, walk, rule, name);
	case OP_HOTSPOT_INTERPRETER_EXIT:
		return step_exit(cpu, walk, rule) ? OP_WALK_ON : step_interpreted(cpu, walk, name);
	case OP_HOTSPOT_INTERPRETED:
		return step_interpreted(cpu, walk, name);
	default:
		return OP_END_UNKNOWN_RUNTIME;
	}
}
