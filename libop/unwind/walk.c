#include "libop/unwind/walk.h"

#include "libop/unwind/expression.h"

enum { PROLOGUE_WORDS = 16, UNDESCRIBED_FRAME_LIMIT = 2048, RED_ZONE_FRAME_LIMIT = 4096 };

static enum op_stack_end outcome(enum op_step_result result)
{
	return result == OP_STEP_DONE	   ? OP_WALK_ON :
	       result == OP_STEP_PAST_COPY ? OP_END_COPY_EXHAUSTED :
					     OP_END_BAD_FRAME;
}

static bool passes(struct op_walk *walk, uint64_t pc, enum op_scrutiny scrutiny)
{
	const struct op_walk_site *site = walk->site(walk, pc - 1, true);

	if (!site || scrutiny == OP_ANY_CODE)
		return site;
	if (!site->rule)
		return scrutiny == OP_LIKELY_CALLER || scrutiny == OP_LIKELY_GENERATED_CALLER;
	return site->follows_call &&
	       (site->frame.kind == OP_FRAME_CODE || scrutiny == OP_LIKELY_CALLER ||
		scrutiny == OP_CERTAIN_CALLER);
}

enum op_stack_end op_walk_try(struct op_walk *walk, const struct op_step *step,
			      enum op_scrutiny scrutiny)
{
	struct op_caller caller;
	enum op_step_result result = op_unwind_preview(&walk->state, step, &caller);

	if (result != OP_STEP_DONE)
		return outcome(result);
	if (!passes(walk, caller.pc, scrutiny))
		return OP_END_BAD_FRAME;
	op_unwind_move(&walk->state, &caller);
	return OP_WALK_ON;
}

// Without a stack pointer, a table still says where in the frame its record lies.
static enum op_stack_end step_from_record(struct op_walk *walk, struct op_step step)
{
	if (step.fp.reg != OP_CFA || step.fp.loads != 1 || step.fp.offsets[0] == INT32_MIN)
		return OP_END_NO_RULE;
	step.sp = op_value_of(walk->state.cpu->fp, -step.fp.offsets[0]);
	return op_walk_try(walk, &step, OP_CERTAIN_CALLER);
}

// The table needs the frame pointer, and no callee has saved it.
static enum op_stack_end step_by_size(struct op_walk *walk, struct op_step step)
{
	const struct op_unwind_state *state = &walk->state;
	int32_t size;

	if (!walk->frame_size(walk, state->registers[state->cpu->pc] - !state->interrupted, &size))
		return OP_END_NO_RULE;
	step.sp = op_value_of(state->cpu->sp, size);
	enum op_stack_end end = op_walk_try(walk, &step, OP_LIKELY_CALLER);
	return end == OP_END_BAD_FRAME ? OP_END_NO_RULE : end;
}

static enum op_stack_end step_exactly(struct op_walk *walk, const struct op_step *step)
{
	struct op_caller caller;
	enum op_step_result result = op_unwind_preview(&walk->state, step, &caller);

	if (result != OP_STEP_DONE && walk->frame_size && step->sp.reg == walk->state.cpu->fp &&
	    !op_unwind_knows(&walk->state, step->sp.reg))
		return step_by_size(walk, *step);
	if (result != OP_STEP_DONE)
		return op_unwind_knows(&walk->state, walk->state.cpu->sp) ?
			       outcome(result) :
			       step_from_record(walk, *step);
	// Coroutine libraries and Go end their stacks so.
	if (!caller.pc)
		return OP_END_ROOT;
	op_unwind_move(&walk->state, &caller);
	return OP_WALK_ON;
}

// OpenSSL's SHA-2 does this, and has the same word in its frame too. That word is known by what it
// points at: a return address, where the ABI would have it.
static enum op_stack_end step_without_red_zone(struct op_walk *walk, struct op_step step)
{
	uint64_t sp = walk->state.registers[walk->state.cpu->sp];
	struct op_caller caller;

	for (int32_t at = 0; at < RED_ZONE_FRAME_LIMIT; at += 8) {
		step.sp.offsets[0] = at;
		if (op_unwind_preview(&walk->state, &step, &caller) == OP_STEP_DONE &&
		    caller.sp % 16 == 0 && caller.sp > sp + at &&
		    caller.sp - sp < RED_ZONE_FRAME_LIMIT &&
		    op_walk_try(walk, &step, OP_CERTAIN_CALLER) == OP_WALK_ON)
			return OP_WALK_ON;
	}
	return OP_END_NO_RULE;
}

// With a link register, a function may have no frame, and the frame pointer would skip its caller.
// It has one if that holds the link register, or if the function has made a call since.
static bool has_frame_record(struct op_walk *walk)
{
	const struct op_unwind_state *state = &walk->state;
	const struct op_cpu *cpu = state->cpu;
	const struct op_frame *frame = &walk->frames[walk->depth - 1];
	uint64_t saved;

	if (cpu->link == OP_NO_REGISTER || !state->interrupted)
		return true;
	uint64_t link = state->registers[cpu->link] & cpu->address_mask;
	if (op_unwind_read(state, state->registers[cpu->fp] + 8, &saved) == OP_STEP_DONE &&
	    (saved & cpu->address_mask) == link)
		return true;
	const struct op_walk_site *site = walk->site(walk, link - 1, true);
	return site && frame->kind == OP_FRAME_CODE && site->frame.kind == OP_FRAME_CODE &&
	       site->frame.owner == frame->owner;
}

static enum op_stack_end step_by_guess(struct op_walk *walk, const struct op_rule *rule,
				       bool came_by_fp)
{
	const struct op_cpu *cpu = walk->state.cpu;
	struct op_step by_fp = op_step_frame_pointer(cpu);

	// Elsewhere a zero may be just what the register happens to hold.
	if (came_by_fp && !walk->state.registers[cpu->fp] && rule->kind == OP_RULE_FRAME_POINTER)
		return OP_END_ROOT;
	if (rule->kind == OP_RULE_FRAME_POINTER && !has_frame_record(walk))
		return OP_END_NO_RULE;
	enum op_stack_end end = op_walk_try(walk, &rule->step, OP_LIKELY_CALLER);
	// The frame may reach any distance above its record, so the stack pointer is only a bound.
	if (end == OP_WALK_ON && rule->kind == OP_RULE_FRAME_POINTER && !cpu->frame_record_on_top)
		walk->state.known &= ~(UINT64_C(1) << cpu->sp);
	if (end == OP_END_BAD_FRAME && rule->kind == OP_RULE_DERIVED && cpu->frame_record_on_top)
		end = op_walk_try(walk, &by_fp, OP_CERTAIN_CALLER);
	if (end == OP_END_COPY_EXHAUSTED && !came_by_fp && rule->kind == OP_RULE_FRAME_POINTER)
		end = OP_END_BAD_FRAME;
	return end == OP_END_BAD_FRAME ? OP_END_NO_RULE : end;
}

// Steps from a leaf whose frame pointer is still, or again, its caller's.
static bool step_without_frame(struct op_walk *walk, bool near_entry)
{
	const enum op_scrutiny scrutiny = OP_LIKELY_CALLER;
	const struct op_unwind_state *state = &walk->state;
	const struct op_cpu *cpu = state->cpu;
	struct op_step step = op_step_frameless(cpu);
	uint64_t sp = state->registers[cpu->sp];
	uint64_t word;

	if (cpu->link != OP_NO_REGISTER)
		return !has_frame_record(walk) && op_walk_try(walk, &step, scrutiny) == OP_WALK_ON;
	// A frame may hold stale return addresses, but the ABI aligns it otherwise than an entry.
	if ((near_entry || sp % 16 == 8) && op_walk_try(walk, &step, scrutiny) == OP_WALK_ON)
		return true;
	// The frame pointer may have been saved, and not yet set.
	for (int32_t at = 0; at < 8 * (near_entry ? PROLOGUE_WORDS : 1); at += 8) {
		step = op_step_fixed_frame(cpu, at + 16);
		if (op_unwind_read(state, sp + at, &word) == OP_STEP_DONE &&
		    word == state->registers[cpu->fp] && sp + at < word &&
		    op_walk_try(walk, &step, scrutiny) == OP_WALK_ON)
			return true;
	}
	return false;
}

static enum op_stack_end step_unseen(struct op_walk *walk, const struct op_rule *rule)
{
	if (step_without_frame(walk, rule->detail))
		return OP_WALK_ON;
	return step_by_guess(walk, &(struct op_rule){ OP_RULE_FRAME_POINTER, .step = rule->step },
			     false);
}

// Whether the frame pointer is the current frame's own. If it were an outer frame's, the words
// below it would hold a return address into the compiled function that called this code.
static bool owns_frame_pointer(struct op_walk *walk)
{
	const struct op_unwind_state *state = &walk->state;
	uint64_t sp = state->registers[state->cpu->sp];
	uint64_t fp = state->registers[state->cpu->fp];
	uint64_t word;

	if (fp % 8 || fp - sp > UNDESCRIBED_FRAME_LIMIT || !has_frame_record(walk))
		return false;
	for (; sp < fp && op_unwind_read(state, sp, &word) == OP_STEP_DONE; sp += 8) {
		const struct op_walk_site *site = walk->site(walk, word - 1, true);

		if (site && site->rule && site->rule->kind == OP_RULE_EXACT)
			return false;
	}
	return true;
}

static enum op_stack_end step_undescribed(struct op_walk *walk)
{
	const struct op_cpu *cpu = walk->state.cpu;
	struct op_rule by_fp = { OP_RULE_FRAME_POINTER, .step = op_step_frame_pointer(cpu) };
	struct op_step frameless = op_step_frameless(cpu);

	if (walk->stops_at_undescribed)
		return OP_END_UNKNOWN_CODE;
	// V8 aligns no frames in its own code, and is slow to describe the newest.
	if (walk->state.interrupted && cpu->link == OP_NO_REGISTER &&
	    (step_without_frame(walk, false) ||
	     op_walk_try(walk, &frameless, OP_CERTAIN_GENERATED_CALLER) == OP_WALK_ON))
		return OP_WALK_ON;
	return owns_frame_pointer(walk) && step_by_guess(walk, &by_fp, false) == OP_WALK_ON ?
		       OP_WALK_ON :
		       OP_END_UNKNOWN_CODE;
}

static enum op_stack_end step(struct op_walk *walk, const struct op_rule *rule, bool came_by_fp)
{
	if (!rule)
		return step_undescribed(walk);
	switch (rule->kind) {
	case OP_RULE_NONE:
		return OP_END_NO_RULE;
	case OP_RULE_ROOT:
		return OP_END_ROOT;
	case OP_RULE_EXACT:
		return step_exactly(walk, &rule->step);
	case OP_RULE_DWARF:
		return outcome(op_unwind_by_dwarf(&walk->state, rule->dwarf));
	case OP_RULE_SIGNAL:
		return outcome(op_unwind_signal(&walk->state));
	case OP_RULE_DERIVED:
	case OP_RULE_FRAME_POINTER:
		return step_by_guess(walk, rule, came_by_fp);
	case OP_RULE_RED_ZONE:
		return step_without_red_zone(walk, rule->step);
	case OP_RULE_OTHER_STACK:
		return OP_END_COPY_EXHAUSTED;
	case OP_RULE_UNSEEN:
		return step_unseen(walk, rule);
	default:
		return walk->runtime_step(walk, rule);
	}
}

static bool keeps_frame_pointer(const struct op_walk *walk, const struct op_rule *rule)
{
	return rule && rule->kind < OP_RULE_RUNTIME &&
	       ((rule->kind == OP_RULE_EXACT && rule->detail) ||
		op_step_follows_frame_pointer(walk->state.cpu, &rule->step));
}

// The index in the kernel's chain of the current frame's return address, or 0. Following the
// links ourselves gives the exact place, where comparing addresses would not in a recursion.
static size_t place_in_chain(const struct op_walk *walk, uint64_t first_fp)
{
	const struct op_unwind_state *state = &walk->state;
	uint64_t fp = first_fp;

	for (size_t index = 1; index < walk->chain_depth; index++) {
		if (fp == state->registers[state->cpu->fp])
			return index;
		if (op_unwind_read(state, fp, &fp) != OP_STEP_DONE)
			break;
	}
	return 0;
}

// The same by the current frame's own address, for a frame that cannot be inside itself. Go puts
// a link below the stack pointer, and so outside the copy, while it clears or copies memory.
static size_t place_of_first(const struct op_walk *walk)
{
	for (size_t index = 1; index < walk->chain_depth; index++)
		if (walk->chain[index] == walk->state.registers[walk->state.cpu->pc])
			return index + 1;
	return 0;
}

static bool misses_caller(const struct op_rule *rule)
{
	return rule->kind == OP_RULE_OTHER_STACK && !rule->detail;
}

// Goes on past the copy, for as long as each function is known to keep a frame pointer.
static enum op_stack_end splice(struct op_walk *walk, uint64_t first_fp, const struct op_rule *last)
{
	size_t index = op_unwind_knows(&walk->state, walk->state.cpu->fp) ?
			       place_in_chain(walk, first_fp) :
			       0;

	if (!index && last->kind == OP_RULE_OTHER_STACK)
		index = place_of_first(walk);
	for (; index && index < walk->chain_depth && walk->depth < OP_STACK_DEPTH_LIMIT; index++) {
		const struct op_walk_site *site = walk->site(walk, walk->chain[index] - 1, true);

		if (!site || !site->rule)
			break;
		walk->frames[walk->depth++] = site->frame;
		if (site->rule->kind == OP_RULE_ROOT)
			return misses_caller(last) ? OP_END_UNCHECKED : OP_END_ROOT;
		if (!keeps_frame_pointer(walk, site->rule))
			break;
	}
	return OP_END_COPY_EXHAUSTED;
}

enum op_stack_end op_walk_run(struct op_walk *walk)
{
	struct op_unwind_state *state = &walk->state;
	uint64_t first_fp = state->registers[state->cpu->fp];
	const struct op_rule *previous = NULL;

	// Steps are counted, not frames, since a runtime may drop a frame; and it may add one.
	for (size_t steps = walk->depth;
	     steps < OP_STACK_DEPTH_LIMIT && walk->depth + 2 <= OP_STACK_DEPTH_LIMIT; steps++) {
		uint64_t address = state->registers[state->cpu->pc] - !state->interrupted;
		const struct op_walk_site *site = walk->site(walk, address, !state->interrupted);

		if (!site)
			return previous ? OP_END_BAD_FRAME : OP_END_UNKNOWN_CODE;
		const struct op_rule *rule = site->rule;
		walk->frames[walk->depth++] = rule ? site->frame : walk->undescribed(walk, address);
		bool came_by_fp = rule && rule->kind == OP_RULE_FRAME_POINTER &&
				  keeps_frame_pointer(walk, previous);
		enum op_stack_end end = step(walk, rule, came_by_fp);
		if (end == OP_END_COPY_EXHAUSTED && keeps_frame_pointer(walk, rule))
			return splice(walk, first_fp, rule);
		if (end != OP_WALK_ON)
			return end;
		previous = rule;
	}
	return OP_END_TOO_DEEP;
}

enum op_stack_end op_walk_chain(struct op_walk *walk)
{
	for (size_t i = 0; i < walk->chain_depth && walk->depth < OP_STACK_DEPTH_LIMIT; i++) {
		uint64_t address = walk->chain[i] - (i > 0);
		const struct op_walk_site *site = walk->site(walk, address, i > 0);

		if (!site)
			break;
		walk->frames[walk->depth++] =
			site->rule ? site->frame : walk->undescribed(walk, address);
	}
	return OP_END_UNCHECKED;
}
